import type { ExecutionContext } from '@nestjs/common';
import { CUSTOM_ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import type { Intercept, Method } from '../binding/declaration.js';
import type { ReaderSite } from '../binding/reader-site.js';
import type { Handler, Parameter } from '../handlers/handler.js';
import { settled } from '../handlers/observables.js';
import { Identity } from '../http/identity.js';
import type { MethodReader } from '../readers.js';
import { isResolveInfo, selectionOf } from './selection.js';

/** The numbers of @Context() and @Info(). */
const CONTEXT = 1;
const INFO = 2;

/** Fields of the context that are the request itself. */
const LIVE_FIELDS: readonly unknown[] = ['req', 'res', 'request', 'reply'];

/** A resolver with no decorated parameter is given GraphQL's own arguments: these end with both. */
const CONTEXT_AND_INFO = 2;

type Context = Record<string, unknown> | undefined;

/** Global pipes get every argument of a resolver. They leave a function alone. */
function carry(_data: unknown, context: ExecutionContext): () => unknown[] {
  return () => context.getArgs();
}

/**
 * Adds the parameter by which GraphQL's own arguments reach the lookup. This must happen before
 * the schema is built.
 *
 * @returns The index of that parameter, if the resolver needs one.
 */
export function prepareResolver(handler: Handler): number | undefined {
  if (handler.parameters.length === 0) return undefined;
  return handler.addHiddenParameter(CUSTOM_ROUTE_ARGS_METADATA, {
    data: undefined,
    factory: carry,
  });
}

/** Answers the calls of one GraphQL query or field resolver. */
export class ResolverReader {
  private readonly slot: number | undefined;
  private readonly arity: number;
  private readonly inputs: readonly Parameter[];
  /** Arguments such as `@Context('tenant')`, which say who is calling. */
  private readonly callerFields: readonly Parameter[];
  private readonly seesInfo: boolean;
  private readonly method: Method;
  private readonly reader: MethodReader;
  private readonly identity: Identity;

  constructor(
    private readonly site: ReaderSite,
    handler: Handler,
  ) {
    const { parameters, arity } = handler;
    this.slot = prepareResolver(handler);
    this.arity = arity;
    this.inputs = parameters.filter(({ type }) => type !== CONTEXT && type !== INFO);
    this.callerFields = parameters.filter(
      ({ type, data }) => type === CONTEXT && data !== undefined && !LIVE_FIELDS.includes(data),
    );
    const isPositional = this.slot === undefined;
    this.seesInfo = isPositional ? arity > 3 : parameters.some(({ type }) => type === INFO);
    const holdsCaller = isPositional ? arity > 0 : this.inputs.length < parameters.length;
    this.method = settled(site.declaration.method);
    this.reader = site.open(this.method, { holdsCaller });
    this.identity = new Identity(site);
  }

  readonly intercept: Intercept = (self, given) => {
    const { declaration, varies } = this.site;
    const native = this.nativeArguments(given);
    const info = native.at(-1);
    // A direct call has no context, so nobody can tell whose answer it gets.
    if (!isResolveInfo(info)) return declaration.method.apply(self, given);

    const args = given.slice(0, this.arity);
    const context = native.at(-CONTEXT_AND_INFO) as Context;
    const users = [context?.user, ...this.callerFields.map(({ index }) => args[index])];
    const view = this.seesInfo && !varies ? selectionOf(info) : undefined;
    const identity = this.identity.of(self, context?.req, users, view);
    if (identity === undefined) return declaration.method.apply(self, args);

    const inputs =
      this.slot === undefined
        ? args.slice(0, native.length - CONTEXT_AND_INFO)
        : this.inputs.map(({ index }) => args[index]);
    const invocation = { self, args, inputs, identity, method: this.method };
    return this.reader.read(invocation).then((answer) => answer.take());
  };

  private nativeArguments(given: unknown[]): unknown[] {
    if (this.slot === undefined) return given;
    const carrier = given[this.slot];
    return typeof carrier === 'function' ? (carrier as () => unknown[])() : [];
  }
}
