import type { Intercept } from '../binding/declaration.js';
import type { ReaderSite } from '../binding/reader-site.js';
import type { Handler } from '../handlers/handler.js';

/** The numbers of @Ctx() and of a gRPC call. */
const TRANSPORT_OBJECTS: readonly number[] = [6, 9];

/** Answers the messages of one microservice handler, by their payload. */
export function messageReader(site: ReaderSite, handler: Handler): Intercept {
  if (site.returnsObservable) {
    throw site.error(
      'a message handler that returns an Observable sends a stream of replies, which cannot be ' +
        'cached. Return a promise, with `firstValueFrom` if there is one reply.',
    );
  }

  // With no decorated parameter the payload comes first, and then whatever the transport adds.
  const { parameters, arity } = handler;
  const payload = parameters.filter(({ type }) => !TRANSPORT_OBJECTS.includes(type));
  const indexes = parameters.length === 0 ? [0] : payload.map(({ index }) => index);
  const holdsCaller = parameters.length === 0 ? arity > 1 : payload.length < parameters.length;
  if (holdsCaller) site.requireAudience("it takes the message's context");

  const { method } = site.declaration;
  const reader = site.open(method, { holdsCaller });
  return async (self, given) => {
    const args = holdsCaller ? given : given.slice(0, Math.max(arity, 1));
    const inputs = indexes.map((index) => args[index]);
    return (await reader.read({ self, args, inputs, method })).take();
  };
}
