import * as v from 'valibot';
import { toMilliseconds } from '../../duration.js';
import type { Handler } from '../handlers/handler.js';
import { callback, field, flag, parse } from '../options/fields.js';
import type { Declaration } from './declaration.js';

/** The options that are about callers and not about storage. */
export interface RouteSettings {
  public?: boolean;
  identity?: (this: unknown, request: unknown) => unknown;
  /** The longest `max-age`, in milliseconds. */
  cacheControl?: number;
}

const SCHEMA = v.looseObject(
  {
    route: v.optional(flag),
    public: v.optional(flag),
    identity: v.optional(callback),
    cacheControl: v.optional(
      field("true, false or a duration such as '30s'", (value) => {
        if (typeof value !== 'boolean') return toMilliseconds(value);
        return value && Infinity;
      }),
    ),
  },
  'the options must be an object',
);

/** Validates the options that are about callers, and takes them out of a reader's options. */
export function splitOptions(
  { kind, options }: Declaration,
  transport: Handler['transport'] | undefined,
): [RouteSettings, Record<string, unknown>] {
  const parsed = parse(SCHEMA, options ?? {}, `@${kind}`);
  const { route: _route, public: isPublic, identity, cacheControl, ...rest } = parsed;
  if (identity && isPublic) throw new Error('`identity` contradicts `public`. Keep one of them.');
  if (identity && transport !== 'http' && transport !== 'graphql') {
    throw new Error('`identity` needs a request. Away from routes, use `vary` or `scope`.');
  }

  const longestMs = cacheControl === false ? undefined : cacheControl;
  if (longestMs !== undefined && transport !== 'http') {
    throw new Error('`cacheControl` is for HTTP routes.');
  }
  return [{ public: isPublic, identity, cacheControl: longestMs }, rest];
}
