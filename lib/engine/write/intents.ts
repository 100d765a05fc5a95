import { type Clock, every } from '../../clock.js';
import type { Bus } from '../../store/bus.js';
import { bestEffort } from '../best-effort.js';

/** The intents of one write. */
export interface HeldIntents {
  finish(): Promise<void>;
  /** Stops renewing them, so that they fall due. */
  abandon(): void;
}

/**
 * Records that a write is under way whose keys only its result will tell. If the writer dies
 * before it has invalidated them, another instance invalidates `guards` instead.
 */
export async function holdIntents(
  bus: Bus,
  clock: Clock,
  guards: readonly string[],
  holdMs: number,
): Promise<HeldIntents> {
  const intents = await Promise.all(guards.map((guard) => bus.intend(guard, holdMs)));
  const renewal = every(clock, holdMs / 3, () => {
    for (const intent of intents) void bestEffort(bus.renewIntent(intent, holdMs));
  });
  return {
    abandon: () => renewal.cancel(),
    finish: (): Promise<void> => {
      renewal.cancel();
      return bestEffort(Promise.all(intents.map((intent) => bus.finishIntent(intent))));
    },
  };
}
