import { HttpException, Inject, Module } from '@nestjs/common';
import { type Span, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Monitor, Tracer } from '../engine/monitor.js';
import { CACHE_MONITOR } from '../nest/tokens.js';

/** Gives each load and each write a span, through the global tracer provider. Hits have none. */
@Module({})
export class CacheTracingModule {
  constructor(@Inject(CACHE_MONITOR) monitor: Monitor) {
    monitor.tracer = traced;
  }
}

const traced: Tracer = (operation, cache, work) => {
  const name = cache === undefined ? `cache.${operation}` : `cache.${operation} ${cache}`;
  const attributes = { 'cache.operation': operation, 'cache.name': cache };
  return trace
    .getTracer('nestjs-breakwater')
    .startActiveSpan(name, { attributes }, async (span) => {
      try {
        return await work();
      } catch (error) {
        noteFailure(span, error);
        throw error;
      } finally {
        span.end();
      }
    });
};

/** Only the error's class is recorded, since its message may hold a key. A 4xx is an answer, not a fault. */
function noteFailure(span: Span, error: unknown): void {
  if (error instanceof HttpException && error.getStatus() < 500) return;
  span.setAttribute('error.type', error instanceof Error ? error.constructor.name : '_OTHER');
  span.setStatus({ code: SpanStatusCode.ERROR });
}
