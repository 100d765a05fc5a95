import { setTimeout as sleep } from 'node:timers/promises';
import { visits, type Visit } from './visits.js';

const VISITORS = 8;
const MEAN_PAUSE_MS = 25;
const TIDE_MS = 45_000;

/** Sends visitors to a shop until `signal` aborts, and tells `onAnswer` each status. */
export async function driveTraffic(
  url: string,
  signal: AbortSignal,
  onAnswer: (status: number) => void,
): Promise<void> {
  // The traffic has writes in it, which no other app on that port should get.
  const { headers } = await send(url, { path: '/products' });
  if (!headers.has('cache-status')) throw new Error('What answers there is not the sample shop');

  const plan = visits();
  const visitor = async (): Promise<void> => {
    while (!signal.aborted) {
      onAnswer((await send(url, plan.next().value)).status);
      // The traffic ebbs and flows, which gives the charts something to show.
      await sleep(MEAN_PAUSE_MS * (1 + 0.6 * Math.sin((2 * Math.PI * Date.now()) / TIDE_MS)));
    }
  };
  await Promise.all(Array.from({ length: VISITORS }, visitor));
}

async function send(url: string, { path, method, as, body }: Visit): Promise<Response> {
  const response = await fetch(new URL(path, url), {
    method,
    headers: {
      ...(as && { authorization: `Bearer ${as}` }),
      ...(body && { 'content-type': 'application/json' }),
    },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
  await response.arrayBuffer();
  return response;
}
