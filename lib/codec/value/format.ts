import { UnreadableValueError } from '../errors.js';

/*
 * A stored value is a header and three sections:
 *
 *   header   format byte, then the byte lengths of the table, the body and the narrow text (uint32 each),
 *            then the total length
 *   body     one tagged item for each part of the value, depth first
 *   narrow   Latin-1: the table of shapes, one to a line, then every string that fits, end to end
 *   wide     UTF-16: the other strings, end to end
 *
 * Strings lie together so that one native call decodes them all; the body holds only their lengths.
 */

/** The first byte. It starts no UTF-8 text and no MessagePack value. Another layout needs another byte. */
export const FORMAT = 0xc1;

/** Where the header keeps each length, and its own size. */
export const Header = {
  tableLength: 1,
  bodyLength: 5,
  narrowLength: 9,
  totalLength: 13,
  size: 17,
} as const;

/** What an item of the body is. Counts, lengths and indices follow as variable-length integers. */
export const Tag = {
  undefined: 0,
  null: 1,
  false: 2,
  true: 3,
  /** An integer from 0 to 2^31 - 1. */
  natural: 4,
  /** Eight bytes. */
  double: 5,
  /** A length in the narrow section. */
  narrow: 6,
  /** A length in the wide section. */
  wide: 7,
  /** A string item: the magnitude in hexadecimal, after any sign. */
  bigint: 8,
  /** Eight bytes. */
  date: 9,
  /** A length, then the bytes. */
  buffer: 10,
  /** A count, then the items. */
  array: 11,
  /** An index in the table, then an item for each field. */
  fields: 12,
  /** An index in the table, then the item that the object stands for. */
  coded: 13,
  /** The position of an earlier item. */
  reference: 14,
} as const;

/** Added to the tag of an object that a later reference points to. */
export const SHARED = 0x40;

/** Added as well when such a reference lies inside the object itself. */
export const CYCLIC = 0x80;

/** The tag without those marks. */
export const TAG_MASK = 0x3f;

/** The error for bytes that contradict this layout. */
export function damaged(): UnreadableValueError {
  return new UnreadableValueError('The stored value is damaged.');
}
