import * as v from 'valibot';
import { toMilliseconds } from '../../duration.js';

/** Any function that a user supplies. */
export type Callback = (this: unknown, ...args: unknown[]) => unknown;

const MAX_NAME_LENGTH = 200;

function describe(value: unknown): string {
  if (typeof value === 'string') {
    // A URL in the wrong place may hold a password.
    return /[@:]/.test(value) ? 'other text' : JSON.stringify(value.slice(0, 40));
  }
  if (typeof value === 'function' || (typeof value === 'object' && value !== null)) {
    return Array.isArray(value)
      ? 'a list'
      : typeof value === 'function'
        ? 'a function'
        : 'an object';
  }
  return String(value);
}

/** A field that `convert` cleans up, or refuses by giving `undefined`. */
export function field<T>(
  expected: string,
  convert: (value: unknown) => T | undefined,
): v.GenericSchema<unknown, T> {
  return v.pipe(
    v.unknown(),
    v.rawTransform(({ dataset: { value }, addIssue }) => {
      const converted = convert(value);
      if (converted === undefined)
        addIssue({ message: `must be ${expected}; got ${describe(value)}` });
      return converted as T;
    }),
  );
}

/** A duration in milliseconds, zero included. */
export const delay = field("a duration such as 500 or '30s'", toMilliseconds);

/** A duration in milliseconds, above zero. */
export const duration = field(
  "a duration above zero, such as 500, '30s' or 'forever'",
  (value) => toMilliseconds(value) || undefined,
);

/** A number, also from an environment variable, that passes `test`. */
export function number(
  expected: string,
  test: (n: number) => boolean,
): v.GenericSchema<unknown, number> {
  return field(expected, (value) => {
    const n = typeof value === 'string' && value.trim() !== '' ? Number(value) : value;
    return typeof n === 'number' && test(n) ? n : undefined;
  });
}

/** A whole number within bounds. */
export function integer(
  least: number,
  most: number = Number.MAX_SAFE_INTEGER,
): v.GenericSchema<unknown, number> {
  const range =
    most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return number(`a whole number ${range}`, (n) => Number.isInteger(n) && n >= least && n <= most);
}

/** One of some words, in any letter case. */
export function oneOf<const Word extends string>(...words: Word[]): v.GenericSchema<unknown, Word> {
  return field(`one of ${words.map((word) => `'${word}'`).join(', ')}`, (value) =>
    words.find((word) => typeof value === 'string' && word === value.trim().toLowerCase()),
  );
}

/** True, false or one of some words, also from an environment variable. */
export function flagOrOneOf<const Word extends string = never>(
  ...words: Word[]
): v.GenericSchema<unknown, boolean | Word> {
  const choices = [true, false, ...words];
  return field(['true or false', ...words.map((word) => `'${word}'`)].join(', or '), (value) => {
    const text = typeof value === 'string' ? value.trim().toLowerCase() : value;
    return choices.find((choice) => choice === text || String(choice) === text);
  });
}

/** True or false. */
export const flag = flagOrOneOf();

/** A function. */
export const callback = field('a function', (value) =>
  typeof value === 'function' ? (value as Callback) : undefined,
);

/** A function, or else a value that fits `schema`. */
export function callbackOr<T>(
  schema: v.GenericSchema<unknown, T>,
): v.GenericSchema<unknown, Callback | T> {
  return v.lazy((value) => (typeof value === 'function' ? callback : schema));
}

/** `true`, `false`, or else a value that fits `schema`. */
export function flagOr<T>(
  schema: v.GenericSchema<unknown, T>,
): v.GenericSchema<unknown, boolean | T> {
  return v.lazy((value) => (typeof value === 'object' ? schema : flag));
}

/** A cache's name, or a typed reference to one. */
export const name = field(`a name of 1 to ${MAX_NAME_LENGTH} characters`, (value) => {
  const text: unknown =
    typeof value === 'object' && value !== null ? Reflect.get(value, 'name') : value;
  const fits = typeof text === 'string' && text.trim() !== '' && text.length <= MAX_NAME_LENGTH;
  return fits && !/\p{Surrogate}/u.test(text) ? text : undefined;
});

/** A list of tags, or one alone. */
export const tags = field('a list of non-empty strings', (value) => {
  const list: unknown[] = Array.isArray(value) ? value : [value];
  const isTag = (tag: unknown): boolean =>
    tag !== '' && ['string', 'number', 'bigint'].includes(typeof tag);
  return list.every(isTag) ? [...list] : undefined;
});

/** An object with no other options than these. */
export function options<const Entries extends v.ObjectEntries>(
  entries: Entries,
): v.StrictObjectSchema<Entries, (issue: v.StrictObjectIssue) => string> {
  return v.strictObject(entries, ({ expected, input }) => {
    if (expected === 'Object') return `must be an object; got ${describe(input)}`;
    return expected === 'never'
      ? `is not an option; the options are ${Object.keys(entries).join(', ')}`
      : 'is required';
  });
}

/** Validates what a user gave to `what`. The error names each wrong option. */
export function parse<T>(schema: v.GenericSchema<unknown, T>, input: unknown, what: string): T {
  const result = v.safeParse(schema, input);
  if (result.success) return result.output;
  throw new TypeError(`${what}: ${result.issues.map(problemOf).join('. ')}`);
}

/** What is wrong, after the name of the option. */
export function problemOf(issue: v.BaseIssue<unknown>): string {
  const path = v.getDotPath(issue);
  return path ? `\`${path}\` ${issue.message}` : issue.message;
}
