import { BusyMap } from '../busy-map.js';
import { ROOT_GUARD } from '../store/address.js';

/** One guard, from now until its next invalidation. */
class Cell {
  intact = true;
  holders = 0;

  constructor(readonly guard: string) {}
}

/** The intact cells, by guard, and how many have been broken so far. */
interface Board {
  readonly live: BusyMap<string, Cell>;
  broken: number;
}

function isIntact(cell: Cell): boolean {
  return cell.intact;
}

/** Hears of each invalidation that this instance applies. */
export interface InvalidationListener {
  invalidated(guards: readonly string[]): void;
  /** Invalidations may have been missed, so nothing learnt so far can be trusted. */
  emptied(): void;
}

/** Tells whether any of some guards has been invalidated since the watch on it began. */
export class Watch {
  private readonly cells: Cell[];
  private holders = 1;
  /** The count of broken cells at which all of these were last seen intact. */
  private intactAt = -1;

  constructor(
    private readonly board: Board,
    guards: readonly string[],
  ) {
    this.cells = guards.map((guard) => this.hold(guard));
  }

  get intact(): boolean {
    const { broken } = this.board;
    if (this.intactAt === broken) return true;
    if (!this.cells.every(isIntact)) return false;
    this.intactAt = broken;
    return true;
  }

  add(guard: string): void {
    this.cells.push(this.hold(guard));
  }

  retain(): this {
    this.holders++;
    return this;
  }

  release(): void {
    if (--this.holders > 0) return;
    for (const cell of this.cells) {
      if (--cell.holders === 0 && cell.intact) this.board.live.delete(cell.guard);
    }
  }

  private hold(guard: string): Cell {
    let cell = this.board.live.get(guard);
    if (cell === undefined) this.board.live.set(guard, (cell = new Cell(guard)));
    cell.holders++;
    return cell;
  }
}

/**
 * Applies invalidations to everything that this instance holds or is reading. Whatever depends on
 * a guard shares one cell, so a tag is invalidated in constant time.
 */
export class Watches {
  private readonly board: Board = { live: new BusyMap(), broken: 0 };
  private readonly listeners = new Set<InvalidationListener>();

  /** `guards` must include the root guard. The watch is to be released. */
  watch(guards: readonly string[]): Watch {
    return new Watch(this.board, guards);
  }

  /** Gives the function that ends the listening. */
  listen(listener: InvalidationListener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  invalidate(guards: readonly string[]): void {
    for (const guard of guards) this.breakCell(guard);
    for (const listener of this.listeners) listener.invalidated(guards);
  }

  empty(): void {
    this.breakCell(ROOT_GUARD);
    for (const listener of this.listeners) listener.emptied();
  }

  private breakCell(guard: string): void {
    const cell = this.board.live.get(guard);
    if (cell === undefined) return;
    cell.intact = false;
    this.board.broken++;
    this.board.live.delete(guard);
  }
}
