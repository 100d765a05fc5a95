/**
 * The writes of one transaction, whose fences stay up until it has ended. A transaction that
 * begins inside it joins it, and may be the last to end.
 */
export class WriteScope {
  private entrants = 0;
  private readonly endings: (() => Promise<unknown>)[] = [];

  get open(): boolean {
    return this.entrants > 0;
  }

  /** `ending` must not reject. */
  defer(ending: () => Promise<unknown>): void {
    this.endings.push(ending);
  }

  enter(): void {
    this.entrants++;
  }

  /** The last to leave ends the writes of all. */
  async leave(): Promise<void> {
    if (--this.entrants > 0) return;
    await Promise.all(this.endings.splice(0).map((ending) => ending()));
  }
}
