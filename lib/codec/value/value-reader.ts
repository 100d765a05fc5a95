import { ByteReader } from './byte-reader.js';
import type { Source } from './compile.js';
import { CYCLIC, damaged, SHARED, Tag, TAG_MASK } from './format.js';
import { shellFor } from './shell.js';

/** Builds a value from its stored form. */
export class ValueReader extends ByteReader implements Source {
  /** The objects that references point to, by position. */
  private shared: Map<number, unknown> | undefined;

  /** The next item. */
  read(): unknown {
    return this.item(this.tag());
  }

  /** The item whose tag was just read. */
  item(tag: number): unknown {
    switch (tag) {
      case Tag.narrow:
        return this.narrowText();
      case Tag.natural:
        return this.count();
      case Tag.fields:
        return this.shape().read(this);
      case Tag.array:
        return this.items(this);
      case Tag.double:
        return this.double();
      case Tag.true:
        return true;
      case Tag.false:
        return false;
      case Tag.null:
        return null;
      case Tag.date:
        return new Date(this.double());
      case Tag.wide:
        return this.wideText();
      case Tag.undefined:
        return undefined;
      case Tag.bigint:
        return this.bigint();
      case Tag.buffer:
        return this.buffer();
      case Tag.coded:
        return this.codec().decode(this.read());
      case Tag.reference:
        return this.referent();
      default:
        return this.sharedItem(tag);
    }
  }

  /** The items of an array, each taken from the source. */
  items(source: Source): unknown[] {
    const items: unknown[] = [];
    const count = this.count();
    for (let index = 0; index < count; index++) items[index] = source.read();
    return items;
  }

  /** What was shared at the position that comes next. */
  referent(): unknown {
    const position = this.count();
    if (!this.shared?.has(position)) throw damaged();
    return this.shared.get(position);
  }

  /** Keeps something for later references to the item at this position. */
  share<T>(position: number, referent: T): T {
    (this.shared ??= new Map()).set(position, referent);
    return referent;
  }

  private bigint(): bigint {
    const digits = this.read() as string;
    return digits.startsWith('-') ? -BigInt(`0x${digits.slice(1)}`) : BigInt(`0x${digits}`);
  }

  private sharedItem(marked: number): unknown {
    if ((marked & SHARED) === 0) throw damaged();
    const position = this.position - 1;
    const tag = marked & TAG_MASK;
    if ((marked & CYCLIC) === 0) return this.share(position, this.item(tag));
    const shell = shellFor(this, tag);
    return shell.fill(this.share(position, shell.make()), this.item(tag) as object);
  }
}
