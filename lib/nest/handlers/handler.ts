import { RequestMethod } from '@nestjs/common';
import {
  METHOD_METADATA,
  PARAMTYPES_METADATA,
  PATH_METADATA,
  ROUTE_ARGS_METADATA,
  SSE_METADATA,
} from '@nestjs/common/constants.js';
import type { Declaration, Method } from '../binding/declaration.js';

// @nestjs/graphql and @nestjs/microservices are optional, so their metadata keys are spelt out.
const RESOLVER_TYPE = 'graphql:resolver_type';
const FIELD_RESOLVER = 'graphql:resolve_property';
const REFERENCE_RESOLVER = 'graphql:resolve_reference';
const PATTERN_HANDLER = 'microservices:handler_type';
const EVENT_HANDLER = 2;

/** Ends the key of the parameter that `addHiddenParameter` adds. */
const HIDDEN = ':nestjs-breakwater';

/** An entry of a handler's parameter metadata. */
interface ParameterMetadata {
  index: number;
  data?: unknown;
  pipes: unknown[];
  factory?: unknown;
}

/** A decorated parameter of a handler. */
export interface Parameter {
  readonly index: number;
  /** Nest's number for a built-in decorator, which each transport defines. `NaN` for a custom one. */
  readonly type: number;
  readonly data: unknown;
}

/** A method that Nest calls for a client: a route, a GraphQL resolver or a message handler. */
export class Handler {
  private constructor(
    readonly transport: 'http' | 'graphql' | 'rpc',
    /** The function that Nest calls, outside every decorator's wrapper. */
    readonly callback: Method,
    private readonly prototype: object,
    private readonly declaration: Declaration,
  ) {}

  /** The handler that a declaration is part of, for objects of `prototype`, if it is part of one. */
  static of(declaration: Declaration, prototype: object): Handler | undefined {
    const callback = Reflect.get(declaration.prototype, declaration.key) as Method;
    const has = (key: string): boolean => Reflect.getMetadata(key, callback) !== undefined;
    const isOverridden = Reflect.get(prototype, declaration.key) !== callback;
    const holder = isOverridden ? declaration.prototype : prototype;

    if (has(PATH_METADATA)) return new Handler('http', callback, holder, declaration);
    if (has(PATTERN_HANDLER)) return new Handler('rpc', callback, holder, declaration);
    if (![RESOLVER_TYPE, FIELD_RESOLVER, REFERENCE_RESOLVER].some(has)) return undefined;
    return new Handler('graphql', callback, holder, declaration);
  }

  /** What a method decorator left under `key`. */
  metadata(key: string): unknown {
    return Reflect.getMetadata(key, this.callback);
  }

  /** What a parameter decorator left under `key`. */
  parameterMetadata(key: string): unknown {
    return Reflect.getMetadata(key, this.prototype.constructor, this.declaration.key);
  }

  /** The parameters that the user decorated, in order. */
  get parameters(): Parameter[] {
    return Object.entries(this.entries)
      .filter(([key]) => !key.endsWith(HIDDEN))
      .map(([key, { index, data }]) => ({ index, data, type: Number(key.split(':')[0]) }))
      .sort((a, b) => a.index - b.index);
  }

  /** How many arguments the method takes. */
  get arity(): number {
    const { prototype, key, method } = this.declaration;
    const types = (Reflect.getMetadata(PARAMTYPES_METADATA, prototype, key) ?? []) as unknown[];
    return Math.max(method.length, types.length, ...this.parameters.map(({ index }) => index + 1));
  }

  /** What the handler is, if it is called for its effect or for a stream and not for an answer. */
  get nonQuery(): string | undefined {
    if (this.metadata(SSE_METADATA)) return 'a stream of server-sent events';
    if (this.metadata(PATTERN_HANDLER) === EVENT_HANDLER) return 'an event handler';

    const operation = this.metadata(RESOLVER_TYPE);
    if (operation === 'Mutation') return 'a mutation';
    if (operation === 'Subscription') return 'a subscription';

    const verb = (this.metadata(METHOD_METADATA) ?? RequestMethod.GET) as RequestMethod;
    const isSafe = verb === RequestMethod.GET || verb === RequestMethod.HEAD;
    return isSafe ? undefined : `a route for ${RequestMethod[verb]} requests`;
  }

  /**
   * Has Nest pass one more argument after the method's own. It is how the caller reaches a lookup
   * that runs after the pipes, with no ambient state.
   *
   * @returns The argument's index.
   */
  addHiddenParameter(type: string | number, source: { data: unknown; factory?: unknown }): number {
    const key = `${type}${HIDDEN}`;
    const entries = this.entries;
    const added = entries[key];
    if (added) return added.index;

    const index = this.arity;
    const extended = { ...entries, [key]: { ...source, index, pipes: [] } };
    Reflect.defineMetadata(ROUTE_ARGS_METADATA, extended, this.entriesOwner, this.declaration.key);
    return index;
  }

  private get entries(): Record<string, ParameterMetadata> {
    return (this.parameterMetadata(ROUTE_ARGS_METADATA) ?? {}) as Record<string, ParameterMetadata>;
  }

  /** Swagger leaves out parameters that a subclass copied, so they are extended where they stand. */
  private get entriesOwner(): object {
    let type: object | null = this.prototype.constructor;
    while (type && !Reflect.hasOwnMetadata(ROUTE_ARGS_METADATA, type, this.declaration.key)) {
      type = Reflect.getPrototypeOf(type);
    }
    return type ?? this.declaration.prototype.constructor;
  }
}
