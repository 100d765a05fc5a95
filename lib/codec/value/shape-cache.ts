import { LRUCache } from 'lru-cache';
import { UnreadableValueError } from '../errors.js';
import { RecentNames } from '../recent-names.js';
import type { RestorableType } from '../types/object-type.js';
import type { TypeRegistry } from '../types/type-registry.js';
import { Compiler } from './compile.js';
import { damaged } from './format.js';
import { Shape } from './shape.js';

/** A line of the table: a type's id, the field names, and those of them that are not enumerable. */
type Line = [id: string, names: string[], hidden?: string[]];

/** The shapes of one stored value. */
interface Table {
  readonly text: string;
  readonly shapes: readonly Shape[];
}

/** Each cache holds about this many characters, counting a flat charge for each entry. */
const CAPACITY = 1024 * 1024;
const ENTRY_CHARGE = 512;
const RECENT_SLOTS = 256;
const MAX_RECENT_LENGTH = 4096;
const BEYOND_LATIN_1 = /[\u0100-\uffff]/g;

function boundedCache<T extends object>(): LRUCache<string, T> {
  return new LRUCache({
    maxSize: CAPACITY,
    sizeCalculation: (_, key): number => key.length + ENTRY_CHARGE,
  });
}

function spellLine(
  type: RestorableType,
  names: readonly string[],
  hidden: readonly string[] = [],
): string {
  return JSON.stringify(hidden.length > 0 ? [type.id, names, hidden] : [type.id, names]).replace(
    BEYOND_LATIN_1,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function isNameList(list: unknown): boolean {
  return Array.isArray(list) && list.every((name) => typeof name === 'string');
}

/**
 * Remembers shapes, within bounds. Every stored value carries its own table, so processes share no
 * state, yet a table that was seen before costs one comparison.
 */
export class ShapeCache {
  private readonly shapes = boundedCache<Shape>();
  private readonly tables = boundedCache<Table>();
  private readonly lines = new RecentNames(spellLine);
  /** By length, which spares hashing a long text on each read. */
  private readonly recentTables = new Array<Table | undefined>(RECENT_SLOTS);
  private readonly compiler = new Compiler();
  private revision = 0;

  constructor(private readonly types: TypeRegistry) {}

  /** The table's line for an object that is being written. */
  lineOf(type: RestorableType, names: readonly string[], hidden: readonly string[]): string {
    return hidden.length > 0 ? spellLine(type, names, hidden) : this.lines.get(type, names);
  }

  /** The shapes that a stored table lists. */
  read(text: string): readonly Shape[] {
    if (this.revision !== this.types.revision) this.forget();
    const slot = text.length % RECENT_SLOTS;
    const recent = this.recentTables[slot];
    if (recent?.text === text) return recent.shapes;

    const table = this.tables.get(text) ?? this.parseTable(text);
    if (text.length <= MAX_RECENT_LENGTH) this.recentTables[slot] = table;
    return table.shapes;
  }

  private parseTable(slice: string): Table {
    // A slice would keep all the text of its value alive for as long as it is cached.
    const text = structuredClone(slice);
    const lines = text === '' ? [] : text.split('\n');
    const table: Table = {
      text,
      shapes: lines.map((line) => this.shapes.get(line) ?? this.parseLine(line)),
    };
    this.tables.set(text, table);
    return table;
  }

  private parseLine(slice: string): Shape {
    const line = structuredClone(slice);
    const [id, names, hidden = []] = JSON.parse(line) as Line;
    if (!isNameList(names) || !isNameList(hidden)) throw damaged();
    const type = this.types.find(id);
    if (!type)
      throw new UnreadableValueError(
        `This process has not met the class ${JSON.stringify(id)} yet.`,
      );
    const shape = new Shape(this.compiler, type, names, hidden);
    this.shapes.set(line, shape);
    return shape;
  }

  private forget(): void {
    this.revision = this.types.revision;
    this.shapes.clear();
    this.tables.clear();
    this.recentTables.fill(undefined);
  }
}
