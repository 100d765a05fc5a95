const LEAST_DELETIONS = 64;

/**
 * A map whose entries come and go all the time.
 *
 * V8 links each table that a `Map` has outgrown to the next. Once one of them is in old space, all
 * later ones survive minor collections, and so does all that they held. A new `Map` ends that chain.
 */
export class BusyMap<Key, Value> {
  private map = new Map<Key, Value>();
  private deletions = 0;

  get(key: Key): Value | undefined {
    return this.map.get(key);
  }

  set(key: Key, value: Value): void {
    this.map.set(key, value);
  }

  delete(key: Key): void {
    this.map.delete(key);
    if (++this.deletions < LEAST_DELETIONS + 4 * this.map.size) return;
    this.map = new Map(this.map);
    this.deletions = 0;
  }
}
