import type { Observable } from 'rxjs';
import { declare, type Declaration } from '../binding/declaration.js';
import type { CacheName } from '../cache-service.options.js';

/** What a method answers with: the value of its promise, or the last one of its Observable. */
export type ResultOf<Returned> =
  Awaited<Returned> extends infer Value
    ? Value extends Observable<infer Last>
      ? Last
      : Value
    : never;

/** A callback that gets the decorated method's arguments and its `this`. */
export type FromArguments<This, Args extends unknown[], Value> = (
  this: This,
  ...args: Args
) => Value;

/** A callback that gets the decorated method's result and its `this`. */
export type FromResult<This, Result, Value> = (this: This, result: Result) => Value;

/** Stands for a type that the compiler has no method to take from. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Unchecked = any;

/** The option that every decorator has. */
export interface RouteOption {
  /**
   * Tells the compiler that this is a route, a resolver or a message handler, so that it may return
   * a plain value. Any other method must return a promise.
   */
  route?: true;
}

/** What the compiler infers from the options: a typed name's types, and which options are given. */
export type Inferred<Key, Value, Given extends PropertyKey> = { name?: CacheName<Key, Value> } & {
  [Option in Given]?: unknown;
};

/** Passes if `Actual` is a `Wanted`. If not, the compiler prints `Message` as a missing property. */
export type Rule<Actual, Wanted, Message extends string> = [Actual] extends [Wanted]
  ? unknown
  : Record<Message, never>;

/** The rule that every decorator has. */
export type Awaitable<Returned, Given> = 'route' extends Given
  ? unknown
  : Rule<
      Returned,
      PromiseLike<unknown> | Observable<unknown>,
      'The method must return a promise. On a route, set `route: true`.'
    >;

/** The rule for a method whose result is stored under a typed name. */
export type Stores<Result, Value> = Rule<
  Result,
  Value | null | undefined,
  'The method must return the value type of its cache reference.'
>;

/**
 * A method decorator. The compiler infers `This`, `Args` and `Returned` from the method that it is
 * put on, checks the options against them, and then checks `Rules`.
 */
export type CheckedDecorator<This, Args extends unknown[], Returned, Rules> = ((
  target: This,
  key: string | symbol,
  descriptor: { value?: (...args: Args) => Returned } & NoInfer<Rules>,
) => void) &
  NoInfer<unknown extends Returned ? MethodDecorator : unknown>;

/** The checks are the compiler's alone: at run time all decorators are made alike. */
export function decorator<This, Args extends unknown[], Returned, Rules>(
  kind: Declaration['kind'],
  options: unknown,
): CheckedDecorator<This, Args, Returned, Rules> {
  return declare(kind, options) as CheckedDecorator<This, Args, Returned, Rules>;
}
