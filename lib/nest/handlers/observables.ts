import { defer, from, isObservable, lastValueFrom, mergeMap, of, toArray } from 'rxjs';
import type { Intercept, Method } from '../binding/declaration.js';

/** Makes a handler give what Nest would answer with: for an Observable, its last value. */
export function settled(method: Method): Method {
  return async function (...args) {
    const result: unknown = await method.apply(this, args);
    return isObservable(result) ? lastValueFrom(result) : result;
  };
}

/**
 * Calls `method` inside `guard`. An Observable does its work only once it is subscribed to, so it is
 * run to its end inside the guard, and the caller gets its values afterwards.
 */
export async function drainedInside(
  guard: (method: Method) => Promise<unknown>,
  method: Method,
): Promise<unknown> {
  let values: unknown[] | undefined;
  const result = await guard(async function (...args) {
    const returned: unknown = await method.apply(this, args);
    if (!isObservable(returned)) return returned;
    values = await lastValueFrom(returned.pipe(toArray()));
    return values.at(-1);
  });
  return values ? from(values) : result;
}

/** Keeps the return type of a method that is declared to return an Observable. */
export function asObservable(intercept: Intercept): Intercept {
  return (self, args) =>
    defer(() => Promise.resolve(intercept(self, args))).pipe(
      mergeMap((result) => (isObservable(result) ? result : of(result))),
    );
}
