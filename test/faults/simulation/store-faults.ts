import type { World } from './world.js';

/** Without these, a write under way is not protected until it has ended. */
const PROTECTING = /^(fence|journal):/;

/** Evicts each record with some chance. */
export function evict(world: World, share: number): void {
  const { store, dice, scenario, clock } = world;
  for (const key of store.keyspace.keys()) {
    if (!dice.chance(share) || (scenario.keepsVersions && key.startsWith('version:'))) continue;
    if (PROTECTING.test(key)) world.lastLoss = clock.now();
    world.trace?.('store', 'evicts', key);
    store.keyspace.evict(key);
  }
}

/**
 * Copies the store as a replica that now stops following. Gives the function that promotes it.
 * The Redis store takes what another primary wrote for missing, but for the version marks.
 */
export function detachReplica(world: World): () => void {
  const { keyspace } = world.store;
  const survivors = world.sabotage.survivors ?? (world.scenario.keepsVersions ? [] : ['version']);
  const copies = keyspace.keys().flatMap((key) => {
    const kind = key.slice(0, key.indexOf(':'));
    const name = key.slice(kind.length + 1);
    const table = keyspace.table(kind);
    const [value, lifeMs] = [table.get(name), table.life(name)];
    return survivors.includes(kind) ? [() => table.set(name, value, lifeMs)] : [];
  });
  return () => {
    evict(world, 1);
    for (const restore of copies) restore();
    for (const app of world.apps) app.instance.link.cutSubscription();
  };
}
