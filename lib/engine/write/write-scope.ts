/** The writes of one transaction, whose fences stay up until it has ended. */
export class WriteScope {
  open = true;
  private readonly endings: (() => Promise<unknown>)[] = [];

  /** `ending` must not reject. */
  defer(ending: () => Promise<unknown>): void {
    this.endings.push(ending);
  }

  async close(): Promise<void> {
    this.open = false;
    await Promise.all(this.endings.splice(0).map((ending) => ending()));
  }
}
