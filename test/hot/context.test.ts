import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, it, vi } from 'vitest';
import type { CachingModuleOptions } from '../../lib/nest/options/module-options.js';
import { Fleet, Gate } from '../support/engine/index.js';
import { problems } from '../support/stores.js';

const tenant = new AsyncLocalStorage<string>();
const transaction = new AsyncLocalStorage<string>();
const scope = () => tenant.getStore();
const HOT = { refresh: '10s', ttl: '1s' };

async function start(options: CachingModuleOptions) {
  const fleet = new Fleet(options);
  const load = vi.fn((..._args: unknown[]) => `${tenant.getStore()} in ${transaction.getStore()}`);
  return { clock: fleet.clock, instance: await fleet.start(), load };
}

function request<T>(name: string, work: () => T) {
  return tenant.run(name, () => transaction.run('a transaction', work));
}

describe('a background refresh', () => {
  it.each<[string, CachingModuleOptions['enterScope']]>([
    ['the storage that `scope` reads', undefined],
    ['`enterScope`', (name, work) => tenant.run(name, work)],
    ['an `enterScope` that returns nothing', async (name, work) => void tenant.run(name, work)],
  ])("keeps each tenant by %s, and not the caller's transaction", async (_, enterScope) => {
    const { clock, instance, load } = await start({ scope, enterScope });
    const home = instance.cached('home', load, HOT, 'HotKey');
    for (const name of ['a', 'b']) await request(name, home);

    await clock.advance(10_000);

    expect(await request('a', home)).toBe('a in undefined');
    expect(await request('b', home)).toBe('b in undefined');
  });

  it('does the same for `staleWhileRevalidate`', async () => {
    const { clock, instance, load } = await start({ scope });
    const find = instance.cached('page', load, { ttl: '1s', staleWhileRevalidate: '1m' });
    await request('a', find);
    await clock.advance(2000);

    expect(await request('a', find)).toBe('a in a transaction');
    await clock.advance(1);

    expect(await request('a', find)).toBe('a in undefined');
  });

  it('leaves no tenant behind for other work when `enterScope` uses `enterWith`', async () => {
    const enterScope = (name: string, work: () => Promise<unknown>) => {
      tenant.enterWith(name);
      return work();
    };
    const { clock, instance, load } = await start({ scope, enterScope });
    await request('a', instance.cached('own', load, HOT, 'HotKey'));
    const shared = instance.cached('shared', load, { ...HOT, scope: false }, 'HotKey');
    await shared();

    await clock.advance(10_000);

    expect(load).toHaveBeenCalledTimes(4);
    expect(await shared()).toBe('undefined in undefined');
  });

  it('reports an `enterScope` that throws, and tries again', async () => {
    const enterScope = vi.fn((name: string, work: () => Promise<unknown>) =>
      tenant.run(name, work),
    );
    enterScope.mockImplementationOnce(() => {
      throw new Error('No such tenant');
    });
    const { clock, instance, load } = await start({ scope, enterScope });
    const home = instance.cached('home', load, HOT, 'HotKey');
    await request('a', home);

    await clock.advance(11_000);

    expect(problems(instance)).toEqual(['A background refresh of "home" failed']);
    expect(await request('a', home)).toBe('a in undefined');
  });

  it("never stores one tenant's value for another when the scope cannot be kept", async () => {
    let current = 'a';
    const { clock, instance } = await start({ scope: () => current });
    const home = instance.cached('home', () => current, HOT, 'HotKey');
    await home();
    current = 'b';

    await clock.advance(11_000);

    expect(problems(instance)).toEqual([expect.stringContaining('set `enterScope`')]);
    current = 'a';
    expect(await home()).toBe('a');
  });

  it('stores nothing if the caller moves to another tenant while the method runs', async () => {
    const context = new AsyncLocalStorage<{ tenant: string }>();
    const store = { tenant: 'a' };
    const { clock, instance } = await start({ scope: () => context.getStore()?.tenant });
    const load = vi.fn(async () => context.getStore()?.tenant);
    const page = instance.cached('page', load, { ttl: '1s', staleWhileRevalidate: '1m' });
    await context.run(store, page);
    await clock.advance(2000);
    const gate = new Gate();
    load.mockImplementation(() => gate.pass().then(() => context.getStore()?.tenant));
    await context.run(store, page);
    await clock.advance(1);
    expect(load).toHaveBeenCalledTimes(2);

    store.tenant = 'b';
    await gate.open();
    await clock.advance(1);

    expect(await context.run({ tenant: 'a' }, page)).toBe('a');
  });

  it("does not hand a method's own scope to the module's `enterScope`", async () => {
    const user = new AsyncLocalStorage<string>();
    const enterScope = vi.fn((name: string, work: () => Promise<unknown>) =>
      tenant.run(name, work),
    );
    const { clock, instance } = await start({ scope, enterScope });
    const load = vi.fn(() => `user ${user.getStore()}`);
    const options = { ...HOT, scope: () => user.getStore() ?? tenant.getStore() };
    const home = instance.cached('home', load, options, 'HotKey');
    await user.run('42', home);

    await clock.advance(11_000);

    expect(load).toHaveBeenCalledTimes(2);
    expect(enterScope).not.toHaveBeenCalled();
    expect(await user.run('42', home)).toBe('user 42');
  });

  it('never calls the method with a transaction that `vary` left out', async () => {
    const { clock, instance, load } = await start({});
    const home = instance.cached('home', load, { ...HOT, vary: () => undefined }, 'HotKey');
    await home(1, { query() {} });
    await home(2, { note: 'plain data' });

    await clock.advance(11_000);

    expect(load.mock.calls.map(([key]) => key)).toEqual([1, 2, 2]);
    expect(problems(instance)).toEqual([expect.stringContaining('an argument is not plain data')]);
  });

  it('never loads for an argument that its caller has since changed', async () => {
    const { clock, instance } = await start({});
    const list = instance.cached('list', ({ page }: { page: number }) => page, HOT, 'HotKey');
    const query = { page: 1 };
    await list(query);
    query.page = 2;

    await clock.advance(11_000);

    expect(await list({ page: 1 })).toBe(1);
  });
});
