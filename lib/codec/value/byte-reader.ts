import { copyBytes } from '../../bytes.js';
import { UnreadableValueError } from '../errors.js';
import type { CodedType } from '../types/object-type.js';
import { damaged, FORMAT, Header } from './format.js';
import type { ShapeCache } from './shape-cache.js';
import type { Shape } from './shape.js';

/** A cursor over the sections of one stored value. */
export class ByteReader {
  /** Where the next item starts. */
  position: number = Header.size;

  private readonly shapes: readonly Shape[];
  private readonly bodyEnd: number;
  private readonly narrow: string;
  private readonly wide: string;
  private narrowAt: number;
  private wideAt = 0;

  constructor(
    private readonly bytes: Buffer,
    shapes: ShapeCache,
  ) {
    if (
      bytes[0] !== FORMAT ||
      bytes.length <= Header.size ||
      bytes.readUInt32LE(Header.totalLength) !== bytes.length
    ) {
      throw new UnreadableValueError('The stored value is truncated or in another format.');
    }
    this.bodyEnd = Header.size + bytes.readUInt32LE(Header.bodyLength);
    const narrowEnd = this.bodyEnd + bytes.readUInt32LE(Header.narrowLength);
    if (narrowEnd > bytes.length) throw damaged();

    this.narrow = bytes.toString('latin1', this.bodyEnd, narrowEnd);
    this.wide = narrowEnd === bytes.length ? '' : bytes.toString('utf16le', narrowEnd);
    this.narrowAt = bytes.readUInt32LE(Header.tableLength);
    this.shapes = shapes.read(this.narrow.slice(0, this.narrowAt));
  }

  /** The next tag. Past the end of the bytes it is `undefined`, which no item has. */
  tag(): number {
    return this.bytes[this.position++] as number;
  }

  /** A count, a length or an index. */
  count(): number {
    let byte = this.tag();
    let count = byte & 0x7f;
    for (let shift = 7; byte > 0x7f; shift += 7) {
      byte = this.tag();
      count |= (byte & 0x7f) << shift;
    }
    return count & 0x7fffffff;
  }

  /** The number of a double or a date item. */
  double(): number {
    this.position += 8;
    return this.bytes.readDoubleLE(this.position - 8);
  }

  /** The next string of the narrow section. */
  narrowText(): string {
    const start = this.narrowAt;
    return this.narrow.substring(start, (this.narrowAt += this.count()));
  }

  /** The next string of the wide section. */
  wideText(): string {
    const start = this.wideAt;
    return this.wide.substring(start, (this.wideAt += this.count()));
  }

  /** A copy of the bytes of a Buffer item. */
  buffer(): Buffer {
    const length = this.count();
    return copyBytes(this.bytes.subarray(this.position, (this.position += length)));
  }

  /** The shape that the next index stands for. */
  shape(): Shape {
    const shape = this.shapes[this.count()];
    if (shape === undefined) throw damaged();
    return shape;
  }

  /** The codec that the next index stands for. */
  codec(): CodedType {
    const { type } = this.shape();
    if (!('decode' in type)) throw damaged();
    return type;
  }

  /** Checks that every section was used up exactly. */
  finish(): void {
    if (
      this.position !== this.bodyEnd ||
      this.narrowAt !== this.narrow.length ||
      this.wideAt !== this.wide.length
    ) {
      throw damaged();
    }
  }
}
