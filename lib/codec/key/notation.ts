import type { RestorableType } from '../types/object-type.js';
import { BARE, PLAIN } from '../types/object-type.js';
import { DATE, MAP, SET } from '../types/builtins.js';

/** A value that holds no other. */
export type Scalar = string | number | bigint | boolean | null | undefined;

/** How keys are spelled, and so which of their differences count. */
export interface Notation {
  /** A loose notation takes a property that holds `undefined` for a missing one. */
  readonly kind: 'exact' | 'loose';
  scalar(value: Scalar): string;
  name(property: string): string;
  /** What goes before an object's fields. */
  label(type: RestorableType): string;
  /** An object that stands for `stored`, which `write` spells. */
  coded(type: RestorableType, stored: unknown, write: (part: unknown) => string): string;
}

const WORD = /^[\w.@+-]+$/;
const RESERVED = /[^\w.@+-]/g;

function escapeUnit(unit: string): string {
  const code = unit.charCodeAt(0).toString(16).toUpperCase();
  return code.length > 2 ? `%u${code.padStart(4, '0')}` : `%${code.padStart(2, '0')}`;
}

/** A text with nothing in it that a notation, a Redis key name or a pattern gives meaning to. */
export function word(text: string): string {
  if (WORD.test(text)) return text;
  return text === '' ? '~empty' : text.replace(RESERVED, escapeUnit);
}

function quote(text: string): string {
  return WORD.test(text) ? `"${text}"` : JSON.stringify(text);
}

/** Spells alike whatever may name the same thing. */
export const LOOSE: Notation = {
  kind: 'loose',
  name: word,
  label: (): string => '',

  scalar(value: Scalar): string {
    if (typeof value === 'string') return word(value);
    if (value === undefined) return '~';
    return value === null ? '~null' : String(value);
  },

  coded(type: RestorableType, stored: unknown, write: (part: unknown) => string): string {
    if (type === DATE)
      return Number.isNaN(stored) ? '~Date' : word(new Date(stored as number).toISOString());
    if (type === SET || type === MAP)
      return `~${type.id}[${(stored as unknown[]).map(write).sort().join()}]`;
    const standsForText = type.kind === 'custom' || type.id.startsWith('URL');
    return standsForText ? write(stored) : `~${type.id}(${write(stored)})`;
  },
};

/** Spells apart whatever a method could tell apart, except the order of properties. */
export const EXACT: Notation = {
  kind: 'exact',
  name: quote,
  label: (type: RestorableType): string =>
    type === PLAIN || type === BARE ? '' : `<${JSON.stringify(type.id)}>`,

  scalar(value: Scalar): string {
    if (typeof value === 'string') return quote(value);
    if (typeof value === 'bigint') return `${value}n`;
    return Object.is(value, -0) ? '-0' : String(value);
  },

  coded(type: RestorableType, stored: unknown, write: (part: unknown) => string): string {
    return `${type.kind === 'builtin' ? `<${type.id}>` : this.label(type)}${write(stored)}`;
  },
};
