import { StreamableFile } from '@nestjs/common';
import { prepareResolver, ResolverReader } from '../graphql/resolver-reader.js';
import { Handler } from '../handlers/handler.js';
import { prepareRoute, RouteReader } from '../http/route-reader.js';
import { messageReader } from '../microservices/message-reader.js';
import { isReader, type Intercept } from './declaration.js';
import type { Host } from './host.js';
import type { ReaderSite } from './reader-site.js';

/** Does what must be done to a host's cached handlers before Nest registers them. */
export function prepareHandlers(host: Host): void {
  for (const declaration of host.declarations.filter(isReader)) {
    const handler = Handler.of(declaration, host.prototype);
    if (handler?.transport === 'http') prepareRoute(handler);
    if (handler?.transport === 'graphql') prepareResolver(handler);
  }
}

function check(site: ReaderSite): void {
  const nonQuery = site.handler?.nonQuery;
  if (nonQuery) {
    throw site.error(`${nonQuery} must run every time. Cache the provider that it calls instead.`);
  }
  const returned = site.returnType?.prototype;
  if (returned === StreamableFile.prototype) {
    throw site.error(
      'a stream can be read only once. Cache the data that it is made from instead.',
    );
  }
  site.requirePromise();
  if (site.host.isRequestScoped) site.requireAudience('its class is request-scoped');
}

/** Checks a reader, and makes what answers its calls. */
export function bindReader(site: ReaderSite): Intercept {
  check(site);
  const { handler } = site;
  if (handler?.transport === 'http') return new RouteReader(site, handler).intercept;
  if (handler?.transport === 'graphql') return new ResolverReader(site, handler).intercept;
  if (handler) return messageReader(site, handler);

  const { method } = site.declaration;
  const reader = site.open(method, { holdsCaller: false });
  return (self, args) => reader.call(self, args, method);
}
