import { CacheUnavailableError, LockLostError, LockTimeoutError } from 'nestjs-breakwater';
import { describe, expect, it, vi } from 'vitest';
import { Fleet, Gate, type Instance, isPending, outage, settled } from '../support/engine/index.js';
import { problems } from '../writes/stores.js';

async function setUp() {
  const fleet = new Fleet();
  return { fleet, clock: fleet.clock, a: await fleet.start(), b: await fleet.start() };
}

/** Takes a lock, and keeps it until the gate is opened. */
async function hold({ cache }: Instance, resource: string, options = {}) {
  const gate = new Gate();
  let signal!: AbortSignal;
  const done = cache.withLock(
    resource,
    (lock) => ((signal = lock.signal), gate.pass().then(() => 'result')),
    options,
  );
  await gate.reached;
  return { gate, done, signal };
}

/** Makes the next lock that an instance takes fail to `extend` or to `release`. */
function failing({ link }: Instance, step: 'extend' | 'release', times = Infinity) {
  link.next('locks.acquire', async ({ run }) => {
    const lock = await run();
    return { ...lock, [step]: (ms: number) => (times-- > 0 ? outage() : lock[step](ms)) };
  });
}

const isFree = (fleet: Fleet, { cache }: Instance, resource: string) =>
  fleet.clock.run(cache.withLock(resource, () => true, { wait: 0 }).catch(() => false));

describe('the lease', () => {
  it('is renewed for as long as the work runs', async () => {
    const { fleet, clock, a, b } = await setUp();
    const { signal } = await hold(a, 'r', { lease: '1s' });
    await clock.advance(60_000);
    expect(signal.aborted).toBe(false);
    expect(await isFree(fleet, b, 'r')).toBe(false);
  });

  it('outlives a few failed renewals', async () => {
    const { clock, a } = await setUp();
    failing(a, 'extend', 3);
    const { signal } = await hold(a, 'r', { lease: '1s' });
    await clock.advance(5000);
    expect(signal.aborted).toBe(false);
  });

  it('aborts its signal before anyone else can have the lock', async () => {
    const { clock, a, b } = await setUp();
    failing(a, 'extend');
    const { signal, gate, done } = await hold(a, 'r', { lease: '1s' });
    expect(await clock.run(b.cache.withLock('r', () => signal.reason))).toEqual(
      new LockLostError('r'),
    );
    expect(problems(a)).toEqual(['The lock "r" was lost']);
    await gate.open();
    expect(await done).toBe('result');
  });

  it('notices at the next renewal that the lock was evicted', async () => {
    const { fleet, clock, a } = await setUp();
    const { signal } = await hold(a, 'r', { lease: '3s' });
    fleet.evict(/^lock:/);
    await clock.advance(1000);
    expect(signal.aborted).toBe(true);
  });

  it('does not start the work on a grant that arrives after the lease', async () => {
    const { clock, a, b } = await setUp();
    const reply = a.link.holdReply('locks.acquire');
    const late = a.cache.withLock('r', () => 'ran', { lease: '1s', wait: '1s' });
    await clock.advance(1500);
    await hold(b, 'r');
    void reply.open();
    await expect(clock.run(late)).rejects.toThrow(CacheUnavailableError);
  });

  it('gives the caller its result when the release fails, and then runs out', async () => {
    const { clock, a, b } = await setUp();
    failing(a, 'release');
    expect(await a.cache.withLock('r', () => 7, { lease: '1s' })).toBe(7);
    expect(await clock.run(b.cache.withLock('r', () => clock.now()))).toBeGreaterThanOrEqual(1000);
  });
});

describe('waiting', () => {
  it('ends in LockTimeoutError under contention, here or elsewhere', async () => {
    const { clock, a, b } = await setUp();
    await hold(a, 'r');
    for (const { cache } of [a, b]) {
      const startedAt = clock.now();
      await expect(clock.run(cache.withLock('r', () => 1, { wait: '3s' }))).rejects.toEqual(
        new LockTimeoutError('r', 3000),
      );
      expect(clock.now() - startedAt).toBeCloseTo(3000);
    }
  });

  it('ends in CacheUnavailableError in an outage, for everyone in line', async () => {
    const { clock, a } = await setUp();
    a.link.down = true;
    const waits = ['1m', '1m', '1s'] as const;
    const errors = waits.map((wait) => a.cache.withLock('r', () => 1, { wait }).catch((e) => e));
    for (const error of await clock.run(Promise.all(errors), 3000)) {
      expect(error).toBeInstanceOf(CacheUnavailableError);
    }
  });

  it('rides out a short outage', async () => {
    const { clock, a } = await setUp();
    a.link.next('locks.acquire', outage);
    expect(await clock.run(a.cache.withLock('r', () => 1))).toBe(1);
  });

  it('serves one process in order, and lets only the first ask the store', async () => {
    const { clock, a, b } = await setUp();
    const { gate } = await hold(a, 'r');
    const order: number[] = [];
    const callers = [...Array(200).keys()];
    const all = Promise.all(callers.map((n) => b.cache.withLock('r', () => order.push(n))));
    await clock.advance(1000);
    expect(b.link.count('locks.acquire')).toBeLessThan(15);
    await gate.open();
    await clock.run(all, 0);
    expect(order).toEqual(callers);
  });

  it('polls, in case the message of a release is lost', async () => {
    const { clock, a, b } = await setUp();
    const { gate } = await hold(a, 'r');
    const waiter = b.cache.withLock('r', () => 1);
    await clock.advance(2000);
    b.link.deafen();
    await gate.open();
    expect(await clock.run(waiter, 250)).toBe(1);
  });

  it('ends with the reason of its signal, also one that was aborted already', async () => {
    const { clock, a, b } = await setUp();
    await hold(a, 'r');
    for (const { cache } of [a, b]) {
      const controller = new AbortController();
      const take = () => cache.withLock('r', () => 1, { signal: controller.signal });
      const waiter = take();
      await settled();
      controller.abort(new Error('Gone'));
      await expect(clock.run(waiter, 250)).rejects.toThrow('Gone');
      await expect(clock.run(take(), 0)).rejects.toThrow('Gone');
    }
  });
});

describe('a lock inside itself', () => {
  it('has the same token, and asks the store once', async () => {
    const { a } = await setUp();
    const { cache } = a;
    const [outer, inner] = await cache.withLock('r', async ({ token }) => [
      token,
      await cache.withLock('other', () => cache.withLock('r', (lock) => lock.token)),
    ]);
    expect(inner).toBe(outer);
    expect(a.link.count('locks.acquire')).toBe(2);
  });

  it('runs parallel inner calls one at a time', async () => {
    const { cache } = (await setUp()).a;
    let count = 0;
    const increment = () =>
      cache.withLock('r', async () => {
        const seen = count;
        await cache.withLock('r', settled);
        count = seen + 1;
      });
    await cache.withLock('r', () => Promise.all([increment(), increment(), increment()]));
    expect(count).toBe(3);
  });

  it('stays held by an inner call that nobody awaited', async () => {
    const { fleet, a, b } = await setUp();
    const gate = new Gate();
    await a.cache.withLock('r', () => void a.cache.withLock('r', () => gate.pass()));
    expect(await isFree(fleet, b, 'r')).toBe(false);
    await gate.open();
    expect(await isFree(fleet, b, 'r')).toBe(true);
  });

  it('is taken anew by work that starts after the outer call has ended', async () => {
    const { a, b } = await setUp();
    const later = new Gate();
    let leftOver!: Promise<unknown>;
    await hold(a, 'unrelated');
    await a.cache.withLock('r', () => {
      leftOver = later
        .pass()
        .then(async () => [a.cache.currentLock(), await a.cache.withLock('r', () => 'ran')]);
    });
    const { gate } = await hold(b, 'r');
    await later.open();
    expect(await isPending(leftOver)).toBe(true);
    await gate.open();
    expect(await leftOver).toEqual([undefined, 'ran']);
  });

  it('is refused once the lock is lost', async () => {
    const { fleet, clock, a } = await setUp();
    const nested = a.cache.withLock('r', async () => {
      fleet.evict(/^lock:/);
      await clock.advance(5000);
      return a.cache.withLock('r', () => 'ran');
    });
    await expect(nested).rejects.toThrow(LockLostError);
  });
});

describe('a lock inside a write scope', () => {
  it.each(['commits', 'rolls back'])('is held until the transaction %s', async (end) => {
    const { fleet, a, b } = await setUp();
    const commit = new Gate();
    const transaction = a.cache.writeScope(async () => {
      await a.cache.withLock('r', () => 1);
      await a.cache.withLock('r', () => 2);
      await commit.pass();
      if (end === 'rolls back') throw new Error('Rolled back');
    });
    transaction.catch(() => undefined);
    await commit.reached;
    expect([await isFree(fleet, a, 'r'), await isFree(fleet, b, 'r')]).toEqual([false, false]);
    await commit.open();
    expect(await isFree(fleet, b, 'r')).toBe(true);
  });

  it('keeps two transactions under one outer lock apart until each has committed', async () => {
    const { cache } = (await setUp()).a;
    let committed = 0;
    const increment = () =>
      cache.writeScope(async () => {
        const next = await cache.withLock('r', () => committed + 1);
        await settled();
        committed = next;
      });
    await cache.withLock('r', () => Promise.all([increment(), increment()]));
    expect(committed).toBe(2);
  });
});

describe('the locks of a write', () => {
  const lockedWrite = ({ cache }: Instance, keys: number[], work: () => unknown, lock = {}) =>
    cache.write({ name: 'stock', keys, lock }, work);

  it('are taken in one order, so that two writes cannot block each other', async () => {
    const { clock, a, b } = await setUp();
    const both = [lockedWrite(a, [1, 2], () => 'a'), lockedWrite(b, [2, 1], () => 'b')];
    expect(await clock.run(Promise.all(both), 5000)).toEqual(['a', 'b']);
  });

  it('share one wait, and are all given back if one cannot be had', async () => {
    const { fleet, clock, a, b } = await setUp();
    const first = await hold(a, 'stock:1');
    await hold(a, 'stock:2');
    const write = lockedWrite(b, [1, 2], () => 1, { wait: '3s' });
    await clock.advance(2000);
    await first.gate.open();
    await expect(clock.run(write, 1001)).rejects.toThrow(LockTimeoutError);
    expect(await isFree(fleet, a, 'stock:1')).toBe(true);
  });

  it('abort the signal if any is lost', async () => {
    const { clock, a } = await setUp();
    failing(a, 'extend');
    const lost = lockedWrite(a, [1, 2], () => {
      const { signal } = a.cache.currentLock()!;
      return new Promise((resolve) => (signal.onabort = () => resolve(signal.reason)));
    });
    expect(await clock.run(lost)).toEqual(new LockLostError('stock:1'));
  });

  it('do not start the work if one was lost during the wait for another', async () => {
    const { fleet, clock, a, b } = await setUp();
    const { gate } = await hold(a, 'stock:2');
    failing(b, 'extend');
    const work = vi.fn();
    const write = lockedWrite(b, [1, 2], work, { lease: '1s' }).catch((error) => error);
    await clock.advance(2000);
    await gate.open();
    expect(await clock.run(write)).toEqual(new LockLostError('stock:1'));
    expect(work).not.toHaveBeenCalled();
    expect(await isFree(fleet, a, 'stock:2')).toBe(true);
  });

  it.each(['', 'я'.repeat(22), 'a'.repeat(200)])(
    'lock the key %j as `withLock` does',
    async (key) => {
      const { clock, a, b } = await setUp();
      await hold(a, `doc:${key}`);
      const locked = b.writer('Locked', { name: 'doc', key: () => key, wait: 0 }, () => 'ran');
      await expect(clock.run(locked())).rejects.toThrow(LockTimeoutError);
      const write = b.cache.write({ name: 'doc', key, lock: { wait: 0 } }, () => 'ran');
      await expect(clock.run(write)).rejects.toThrow(LockTimeoutError);
    },
  );

  it.each(['new arrivals', 7])('lock the tag %j as `withLock` does', async (tag) => {
    const { clock, a, b } = await setUp();
    await hold(a, String(tag));
    const write = b.cache.write({ tags: [tag], lock: { wait: 0 } }, () => 'ran');
    await expect(clock.run(write)).rejects.toEqual(new LockTimeoutError(String(tag), 0));
  });

  it('are only those of the targets that ask for one', async () => {
    const { clock, a, b } = await setUp();
    await hold(a, 'page:1');
    const targets = [
      { name: 'stock', key: 1, lock: true },
      { name: 'page', key: 1 },
    ];
    expect(await clock.run(b.cache.write(targets, () => 'ran'))).toBe('ran');
  });

  it('are limited in number', async () => {
    const { clock, a } = await setUp();
    const keys = (count: number) => [...Array(count).keys()];
    expect(await clock.run(lockedWrite(a, keys(1000), () => 'ran'))).toBe('ran');
    await expect(lockedWrite(a, keys(1001), () => 1)).rejects.toThrow('can lock 1000 keys');
  });
});
