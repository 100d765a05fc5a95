import { expect, it } from 'vitest';
import {
  DEAD_LETTER_MS,
  type Job,
  jobsTopic,
  MAX_DEAD_LETTERS,
  UNSERVED_QUEUE_MS,
} from '../../lib/store/features.js';
import { type AgeQueues, BRIEF, bytes, listen, LONG, type Open, outlastBrief } from './subject.js';

export function jobsContract(open: Open, age: AgeQueues) {
  async function setUp() {
    const store = await open();
    const { jobs } = store;
    const push = (id: string, maxJobs = 10_000) => jobs.push('c', id, bytes(`\0${id}`), maxJobs);
    const take = async () => (await jobs.take('c', LONG)) as Job;
    const depth = async () => (await jobs.inspect('c')).depth;
    return { store, jobs, push, take, depth };
  }

  it('wakes workers, and gives them the oldest job first', async () => {
    const { store, jobs, push, take, depth } = await setUp();
    const { topics } = await listen(store);
    expect(await take()).toEqual({ dueInMs: undefined });
    await push('a');
    await push('b');
    await expect.poll(topics).toEqual([jobsTopic('c')]);
    expect(await jobs.take('other', LONG)).toEqual({ dueInMs: undefined });
    for (const id of ['a', 'b']) {
      const job = await take();
      expect(job).toMatchObject({ id, payload: bytes(`\0${id}`), failures: 0 });
      await jobs.finish('c', job, { status: 'done' });
    }
    expect(await depth()).toBe(0);
  });

  it('merges jobs that wait, also when it is full', async () => {
    const { push, depth } = await setUp();
    expect([await push('a', 1), await push('a', 1), await push('b', 1)]).toEqual([
      true,
      true,
      false,
    ]);
    expect(await depth()).toBe(1);
  });

  it('runs a job that was pushed while it ran once more, and never side by side', async () => {
    const { jobs, push, take, depth } = await setUp();
    await push('a');
    const first = await take();
    await push('a');
    await push('a');
    expect(await take()).toEqual({ dueInMs: expect.any(Number) });
    await jobs.finish('c', first, { status: 'done' });
    await jobs.finish('c', await take(), { status: 'done' });
    expect(await depth()).toBe(0);
  });

  it('gives the job of a silent worker to another, and ignores the first', async () => {
    const { store, jobs, push, take, depth } = await setUp();
    await push('a');
    const first = await take();
    await jobs.renew('c', first, BRIEF);
    await outlastBrief(store);
    expect(await take()).toMatchObject({ id: 'a', failures: 1 });

    await jobs.renew('c', first, BRIEF);
    await jobs.finish('c', first, { status: 'done' });
    await outlastBrief(store);
    expect(await take()).toEqual({ dueInMs: expect.any(Number) });
    expect(await depth()).toBe(1);
  });

  it.each([
    ['failed', 1],
    ['postponed', 0],
  ] as const)('retries a %s job when it is due', async (status, failures) => {
    const { store, jobs, push, take } = await setUp();
    await push('a');
    await jobs.finish('c', await take(), { status, retryInMs: 0.5 });
    await outlastBrief(store);
    const job = await take();
    expect(job).toMatchObject({ id: 'a', failures });
    await jobs.finish('c', job, { status, retryInMs: LONG });
    expect(await take()).toEqual({ dueInMs: expect.closeTo(LONG, -5) });
  });

  it('drops a queue that no worker takes from, however often it is pushed to', async () => {
    const { store, push, take, depth } = await setUp();
    await push('a', 2);
    await age(store, UNSERVED_QUEUE_MS - LONG);
    expect([await push('b', 2), await push('c', 2)]).toEqual([true, false]);
    await age(store, LONG + 1);
    expect(await depth()).toBe(0);
    expect(await push('b', 2)).toBe(true);
    expect(await take()).toMatchObject({ id: 'b' });
  });

  it('keeps a queue for as long as a worker takes from it', async () => {
    const { store, jobs, push, take } = await setUp();
    for (const id of ['a', 'b']) await push(id);
    for (const id of ['a', 'b']) {
      await age(store, UNSERVED_QUEUE_MS - LONG);
      const job = await take();
      expect(job).toMatchObject({ id });
      await jobs.finish('c', job, { status: 'done' });
    }
  });

  it('keeps dead letters longer than their queue, but not for ever', async () => {
    const { store, jobs, push, take } = await setUp();
    await push('a');
    await jobs.finish('c', await take(), { status: 'dead', reason: 'Error' });
    await age(store, DEAD_LETTER_MS - LONG);
    expect((await jobs.inspect('c')).deadLetters).toBe(1);
    await age(store, LONG + 1);
    expect((await jobs.inspect('c')).deadLetters).toBe(0);
  });

  it('counts dead letters, up to a limit', async () => {
    const { jobs, push, take } = await setUp();
    const ids = Array.from({ length: MAX_DEAD_LETTERS + 1 }, (_, i) => `${i}`);
    await Promise.all(ids.map((id) => push(id)));
    const taken = await Promise.all(ids.map(take));
    const reason = 'Error';
    await Promise.all(taken.map((job) => jobs.finish('c', job, { status: 'dead', reason })));
    expect(await jobs.inspect('c')).toEqual({ depth: 0, deadLetters: MAX_DEAD_LETTERS });
  });
}
