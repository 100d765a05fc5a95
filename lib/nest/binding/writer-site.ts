import { SSE_METADATA } from '@nestjs/common/constants.js';
import { asObservable, drainedInside } from '../handlers/observables.js';
import { respondsByItself } from '../http/route-reader.js';
import type { MethodWriter, WriterKind } from '../writers.js';
import type { Declaration, Intercept } from './declaration.js';
import type { Host } from './host.js';
import { Site, type App } from './site.js';

/** `route` speaks to the compiler only. */
function withoutRoute(options: unknown): unknown {
  if (Array.isArray(options)) return options.map(withoutRoute);
  if (typeof options !== 'object' || options === null || !('route' in options)) return options;
  const { route: _route, ...rest } = options;
  return rest;
}

/** A writer's declaration on one host. */
export class WriterSite extends Site<WriterKind> {
  readonly writer: MethodWriter;

  constructor(app: App, host: Host, declaration: Declaration<WriterKind>) {
    super(app, host, declaration);
    this.check();
    const { kind, options } = declaration;
    const name = host.nameOf(declaration);
    this.writer = this.blame(() => app.runtime.writer(kind, name, withoutRoute(options)));
  }

  /** What runs the method's calls. */
  get intercept(): Intercept {
    const { writer, declaration } = this;
    const write: Intercept = (self, args) =>
      drainedInside((method) => writer.call(self, args, method), declaration.method);
    return this.returnsObservable ? asObservable(write) : write;
  }

  private check(): void {
    const { handler, declaration } = this;
    this.requirePromise();
    if (handler?.metadata(SSE_METADATA)) {
      throw this.error('a stream of events may never end. Decorate the provider that it calls.');
    }
    if (
      declaration.kind !== 'Locked' &&
      handler?.transport === 'http' &&
      respondsByItself(handler)
    ) {
      throw this.error(
        'a handler that takes @Res() or @Next() answers before its write has reached every ' +
          'instance. Use @Res({ passthrough: true }), or decorate the provider that it calls.',
      );
    }
  }
}
