import { expect, it } from 'vitest';
import { keyId } from '../../lib/codec/key.js';
import { keyGuard, tagGuard } from '../../lib/store/address.js';
import { BRIEF, GUARD, listen, LONG, type Open, outlastBrief } from './subject.js';

export function busContract(open: Open) {
  it('numbers invalidations, and delivers them in order to every listener', async () => {
    const store = await open();
    const listeners = [await listen(store, 'a'), await listen(store, 'b')];
    const start = await store.bus.renew('a', LONG, true);
    const guards = [tagGuard('a b\n😀'), keyGuard('product', keyId({ a: ['x y'] }))];
    const sent = await Promise.all([1, 2, 3].map(() => store.bus.publish('w', guards, LONG)));

    const positions = [1, 2, 3].map((n) => ({ epoch: start.epoch, sequence: start.sequence + n }));
    expect(sent).toMatchObject(positions);
    expect(await store.bus.renew('a', LONG, true)).toMatchObject(positions[2]!);
    for (const { invalidated, lost } of listeners) {
      await expect
        .poll(() => invalidated.mock.calls.flat())
        .toEqual(positions.map((position) => ({ ...position, sender: 'w', guards })));
      expect(lost).not.toHaveBeenCalled();
    }
  });

  it('tells a writer of the members whose lease is running', async () => {
    const store = await open();
    const { bus } = store;
    await bus.renew('member', LONG, true);
    await bus.renew('observer', LONG, false);
    await bus.renew('lapsed', BRIEF, true);
    await bus.renew('left', LONG, true);
    await bus.leave('left');
    await outlastBrief(store);

    const { members } = await bus.publish('w', [GUARD], LONG);
    expect([...members.keys()]).toEqual(['member']);
    expect(members.get('member')).toBeGreaterThan(LONG / 2);
    expect(members.get('member')).toBeLessThan(LONG);
  });

  it('brings an acknowledgement to its writer alone', async () => {
    const store = await open();
    const [writer, other] = [await listen(store, 'writer'), await listen(store, 'other')];
    const { epoch } = await store.bus.renew('member', LONG, true);
    await store.bus.acknowledge('writer', 'member', { epoch, sequence: 3 });
    await store.bus.publish('writer', [GUARD], LONG);
    for (const each of [writer, other]) await expect.poll(() => each.invalidated).toBeCalled();
    expect(writer.acknowledged.mock.calls).toEqual([['member', { epoch, sequence: 3 }]]);
    expect(other.acknowledged).not.toHaveBeenCalled();
  });

  it('tells a closed subscription nothing', async () => {
    const store = await open();
    const [closed, witness] = [await listen(store, 'a'), await listen(store, 'b')];
    closed.subscription.close();
    await store.bus.publish('w', [GUARD], LONG);
    await expect.poll(() => witness.invalidated).toHaveBeenCalled();
    expect(closed.invalidated).not.toHaveBeenCalled();
    expect(closed.lost).not.toHaveBeenCalled();
  });

  it('hands an abandoned intent to one member, and no other intent to any', async () => {
    const store = await open();
    const { bus } = store;
    const intend = () => bus.intend(GUARD, LONG);
    const [abandoned, finished] = await Promise.all([intend(), intend(), intend()]);
    await bus.renewIntent(abandoned, BRIEF);
    await bus.finishIntent(finished);
    await bus.renewIntent(finished, BRIEF);
    await outlastBrief(store);

    const renewals = await Promise.all(['a', 'b'].map((id) => bus.renew(id, LONG, true)));
    expect(renewals.flatMap((renewal) => renewal.abandoned)).toEqual([abandoned]);
  });
}
