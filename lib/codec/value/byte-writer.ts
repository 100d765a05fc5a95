import { Refusal } from '../refusal.js';
import { FORMAT, Header, Tag } from './format.js';

const SCRATCH_BYTES = 64 * 1024;
/** Room for a tag with its number. */
const ITEM_BYTES = 9;
const WIDE_CHARACTER = /[\u0100-\uffff]/;

/** Lent to one writer at a time, since a codec may itself encode a value. */
let idleScratch: Buffer | undefined;

/** Gathers the sections of one stored value. */
export class ByteWriter {
  /** Where the next item starts. */
  position: number = Header.size;

  private readonly scratch: Buffer = idleScratch ?? Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  private body: Buffer = this.scratch;
  private narrow = '';
  private wide = '';

  constructor(private readonly maxBytes: number) {
    idleScratch = undefined;
  }

  /** Starts an item. */
  tag(tag: number): void {
    if (this.position + ITEM_BYTES > this.body.length) this.grow(ITEM_BYTES);
    this.body[this.position++] = tag;
  }

  /** An item with a count, a length or an index. */
  counted(tag: number, count: number): void {
    this.tag(tag);
    let rest = count;
    for (; rest > 0x7f; rest >>>= 7) this.body[this.position++] = rest | 0x80;
    this.body[this.position++] = rest;
  }

  /** An item with a double. */
  double(tag: number, value: number): void {
    this.tag(tag);
    this.position = this.body.writeDoubleLE(value, this.position);
  }

  /** A string item. */
  text(text: string): void {
    this.checkSize(text.length);
    if (WIDE_CHARACTER.test(text)) {
      this.counted(Tag.wide, text.length);
      this.wide += text;
    } else {
      this.counted(Tag.narrow, text.length);
      this.narrow += text;
    }
  }

  /** A Buffer item. */
  bytes(bytes: Buffer): void {
    this.counted(Tag.buffer, bytes.length);
    if (this.position + bytes.length > this.body.length) this.grow(bytes.length);
    this.position += bytes.copy(this.body, this.position);
  }

  /** Adds marks to the tag of an earlier item. */
  mark(position: number, marks: number): void {
    this.body[position] = (this.body[position] as number) | marks;
  }

  /** Refuses to go on if the value, with this many bytes more, is too large. Returns that size. */
  checkSize(more: number): number {
    const size = this.position + this.narrow.length + 2 * this.wide.length + more;
    if (size > this.maxBytes) {
      throw new Refusal(
        `is past the size limit of ${this.maxBytes} bytes`,
        'Cache less at a time, or raise `maxValueBytes`.',
      );
    }
    return size;
  }

  /** Joins the sections. */
  finish(table: string): Buffer {
    const { body, position } = this;
    const bytes = Buffer.allocUnsafe(this.checkSize(table.length));
    const narrow = table + this.narrow;
    body[0] = FORMAT;
    body.writeUInt32LE(table.length, Header.tableLength);
    body.writeUInt32LE(position - Header.size, Header.bodyLength);
    body.writeUInt32LE(narrow.length, Header.narrowLength);
    body.writeUInt32LE(bytes.length, Header.totalLength);
    body.copy(bytes, 0, 0, position);
    bytes.write(narrow, position, 'latin1');
    if (this.wide !== '') bytes.write(this.wide, position + narrow.length, 'utf16le');
    idleScratch = this.scratch;
    return bytes;
  }

  private grow(more: number): void {
    this.checkSize(more - ITEM_BYTES);
    const larger = Buffer.allocUnsafeSlow(Math.max(2 * this.body.length, this.position + more));
    this.body.copy(larger, 0, 0, this.position);
    this.body = larger;
  }
}
