import { Cluster, Redis } from 'ioredis';
import { expect, it, onTestFinished } from 'vitest';
import { startCluster, startSentinel } from './index.js';

it.each([false, true])('startSentinel promotes its replica (crash: %s)', async (crash) => {
  const set = await startSentinel();
  onTestFinished(() => set.stop());
  const { replica } = set;
  await set.failover({ crash });
  expect(set.primary).toBe(replica);

  const client = new Redis(set.options);
  onTestFinished(() => client.disconnect());
  await client.set('key', 'value');
  expect(await replica.admin.get('key')).toBe('value');
});

it('startCluster moves slots and promotes replicas', async () => {
  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  const client = new Cluster(cluster.options.cluster);
  await client.set('key', 'value');
  client.disconnect();

  const source = await cluster.shardOf('key');
  await cluster.moveSlot(await cluster.slotOf('key'), {
    midway: () => expect(source.primary.admin.get('key')).rejects.toThrow('ASK'),
  });
  await expect(source.primary.admin.get('key')).rejects.toThrow('MOVED');

  const target = await cluster.shardOf('key');
  for (const crash of [false, true]) {
    const { replica } = target;
    await cluster.failover(target, { crash });
    expect(target.primary).toBe(replica);
    expect(await target.primary.admin.get('key')).toBe('value');
  }
});
