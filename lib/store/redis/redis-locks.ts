import Redlock, { ExecutionError, type Lock, ResourceLockedError, type Voter } from 'redlock';
import { CacheUnavailableError } from '../../errors.js';
import { type HeldLock, type Locks, lockTopic } from '../features.js';
import type { Names } from './names.js';
import { runnerOf, script } from './script.js';
import type { Server } from './server.js';

const TOKEN_MEMORY_MS = 24 * 60 * 60 * 1000;

/** Starting from the time in microseconds, tokens keep growing even if their record is lost. */
const NEXT_TOKEN = script({
  name: 'nextLockToken',
  serves: 'read',
  keys: ['lock', 'last'],
  args: ['holder', 'atLeast'],
  lua: `
  if redis.call('GET', lock) ~= holder then return false end
  local token = tonumber(atLeast)
  if token == 0 then
    token = math.max(time[1] * 1000000 + time[2], (tonumber(redis.call('GET', last)) or 0) + 1)
  else
    token = math.max(token, tonumber(redis.call('GET', last)) or 0)
  end
  redis.call('SET', last, string.format('%.0f', token), 'PX', ${TOKEN_MEMORY_MS})
  return token`,
});

/**
 * Locks on redlock, over one server or a quorum of independent ones. Only its single attempts are
 * used: waiting and renewal are the caller's.
 */
export class RedisLocks implements Locks {
  private readonly redlock: Redlock;
  private readonly nextTokens;

  constructor(
    servers: readonly Server[],
    private readonly names: Names,
    private readonly wake: (topic: string) => Promise<void>,
  ) {
    this.redlock = new Redlock(servers.map(voterOf), { retryCount: 0 });
    this.nextTokens = servers.map((server) => runnerOf(server, NEXT_TOKEN));
  }

  async acquire(resource: string, leaseMs: number): Promise<HeldLock | undefined> {
    const keys = [
      `${this.names.of.lock}{${resource}}`,
      `${this.names.of.lockToken}{${resource}}`,
    ] as const;
    const acquired = await unlessHeld(this.redlock.acquire([keys[0]], leaseMs));
    if (!acquired) return undefined;
    let lock = acquired;
    const release = async (): Promise<void> => {
      await unlessHeld(lock.release());
      this.wake(lockTopic(resource)).catch(() => undefined);
    };
    try {
      const token = await this.fencingToken(keys, lock);
      const extend = async (ms: number): Promise<boolean> => {
        const extended = await unlessHeld(lock.extend(ms));
        lock = extended ?? lock;
        return extended !== undefined;
      };
      return { token, extend, release };
    } catch (error) {
      release().catch(() => undefined);
      throw error;
    }
  }

  /** Any two majorities share a server, so the next holder starts above what this one recorded. */
  private async fencingToken(keys: readonly [string, string], { value }: Lock): Promise<number> {
    const ask = (atLeast: number): Promise<number[]> =>
      majorityOf(this.nextTokens.map((run) => run(keys, [value, atLeast])));
    const token = Math.max(...(await ask(0)));
    if (this.nextTokens.length > 1) await ask(token);
    return token;
  }
}

/** Gives redlock a client whose commands have a deadline and a circuit breaker. */
function voterOf(server: Server): Voter {
  const { client, topology, timeouts } = server;
  const through =
    (command: 'eval' | 'evalsha'): Voter['eval'] =>
    (lua, keyCount, values) =>
      server.send(topology.slotOf(String(values[0])), timeouts.readMs, () =>
        client[command](lua, keyCount, ...values),
      );
  return { eval: through('eval'), evalsha: through('evalsha') };
}

/** redlock has one error for "someone else holds it" and "too few servers answered". */
async function unlessHeld<T>(attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if (!(error instanceof ExecutionError)) throw error;
    const votes = await error.attempts[0];
    const outages = [...(votes?.votesAgainst.values() ?? [])].filter(
      (reason) => !(reason instanceof ResourceLockedError),
    );
    if (votes && outages[0] && outages.length >= votes.quorumSize) throw outages[0];
    return undefined;
  }
}

/** The first numbers that make a majority, so that a silent minority delays nothing. */
function majorityOf(replies: Promise<unknown>[]): Promise<number[]> {
  const quorum = Math.floor(replies.length / 2) + 1;
  const numbers: number[] = [];
  return new Promise((resolve, reject) => {
    const counted = replies.map(async (reply) => {
      const value = await reply;
      if (typeof value === 'number' && numbers.push(value) === quorum) resolve([...numbers]);
    });
    void Promise.allSettled(counted).then(() => {
      if (numbers.length >= quorum) return;
      reject(new CacheUnavailableError(new Error('The lock was lost before it had a token')));
    });
  });
}
