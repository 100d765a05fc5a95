import { setImmediate as nextTurn } from 'node:timers/promises';

export interface Load {
  callers: number;
  seconds: number;
  /** The call does no I/O: only some calls are timed, and the loop makes way for timers. */
  inMemory?: boolean;
}

export interface Timing {
  calls: number;
  /** Calls a second. */
  rate: number;
  /** Milliseconds. */
  p50: number;
  p99: number;
}

/** Milliseconds on a clock that all processes of the machine share. */
export const sharedNow = (): number => Number(process.hrtime.bigint()) / 1e6;

export const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);

export function quantile(numbers: number[], q: number): number {
  return Float64Array.from(numbers).sort()[Math.floor(numbers.length * q)] ?? NaN;
}

/** Has each caller make one call after another, and numbers the calls from 0. */
export async function time(
  call: (n: number, caller: number) => Promise<unknown>,
  { callers, seconds, inMemory = false }: Load,
): Promise<Timing> {
  const untimed = inMemory ? 30 : 0;
  const latencies: number[] = [];
  const start = performance.now();
  const deadline = start + seconds * 1000;
  let calls = 0;

  const loop = async (_: unknown, caller: number): Promise<void> => {
    for (let now = start, turned = start; now < deadline;) {
      for (let i = 0; i < untimed; i++) await call(calls++, caller);
      const before = performance.now();
      await call(calls++, caller);
      now = performance.now();
      latencies.push(now - before);
      if (inMemory && now - turned > 5) {
        await nextTurn();
        turned = now;
      }
    }
  };
  await Promise.all(Array.from({ length: callers }, loop));

  const rate = (calls * 1000) / (performance.now() - start);
  return { calls, rate, p50: quantile(latencies, 0.5), p99: quantile(latencies, 0.99) };
}
