import type { TypeCodec } from './type-codec.js';

/** Objects whose whole state is their own properties. */
export interface FieldsType {
  readonly kind: 'fields' | 'error';
  readonly id: string;
  readonly prototype: object | null;
}

/** Objects that stand for another value: a `Map` for its entries, a decimal for its text. */
export interface CodedType extends Pick<TypeCodec, 'encode' | 'decode'> {
  readonly kind: 'builtin' | 'custom';
  readonly id: string;
}

/** Objects that cannot be rebuilt. */
export interface OpaqueType {
  readonly kind: 'opaque';
  readonly reason: string;
}

/** A type that can be written and read back. */
export type RestorableType = FieldsType | CodedType;

/** How the objects with one prototype are treated. */
export type ObjectType = RestorableType | OpaqueType;

/** Object literals. */
export const PLAIN: FieldsType = { kind: 'fields', id: '', prototype: Object.prototype };

/** Objects that inherit nothing, such as parsed query strings. */
export const BARE: FieldsType = { kind: 'fields', id: 'null', prototype: null };
