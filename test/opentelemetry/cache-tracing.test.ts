import { AsyncLocalStorage } from 'node:async_hooks';
import { NotFoundException } from '@nestjs/common';
import { context, ROOT_CONTEXT, SpanStatusCode, trace, type Context } from '@opentelemetry/api';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { CacheTracingModule } from 'nestjs-breakwater/opentelemetry';
import { beforeEach, expect, it } from 'vitest';
import { instance } from '../observe/setup.js';

const exporter = new InMemorySpanExporter();
const storage = new AsyncLocalStorage<Context>();
trace.setGlobalTracerProvider(
  new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
);
context.setGlobalContextManager({
  active: () => storage.getStore() ?? ROOT_CONTEXT,
  with: (active, fn, self, ...args) => storage.run(active, () => fn.apply(self, args)),
  bind: (_, target) => target,
  enable() {
    return this;
  },
  disable() {
    return this;
  },
});
beforeEach(() => exporter.reset());

const start = () => instance({ leases: { membership: 50 } }, { imports: [CacheTracingModule] });

function inSpan<T>(name: string, work: () => Promise<T>) {
  return trace.getTracer('app').startActiveSpan(name, (span) => work().finally(() => span.end()));
}

it("puts a load and a write between the caller's span and the query's, and a hit nowhere", async () => {
  const { cache } = await start();
  await inSpan('request', async () => {
    const read = () => cache.getOrLoad('product', 'secret', () => inSpan('select', async () => 1));
    await read();
    await read();
    await cache.write({ name: 'product', key: 'secret' }, () => inSpan('update', async () => 1));
  });
  const spans = exporter.getFinishedSpans();
  const nameOf = (id?: string) => spans.find((span) => span.spanContext().spanId === id)?.name;
  expect(spans.map((span) => [span.name, nameOf(span.parentSpanContext?.spanId)])).toEqual([
    ['select', 'cache.load product'],
    ['cache.load product', 'request'],
    ['update', 'cache.write product'],
    ['cache.write product', 'request'],
    ['request', undefined],
  ]);
  expect(spans[1]!.attributes).toEqual({ 'cache.operation': 'load', 'cache.name': 'product' });
});

it.each([
  [new RangeError('no row for secret'), SpanStatusCode.ERROR, 'RangeError'],
  [new NotFoundException(), SpanStatusCode.UNSET, undefined],
])('passes on %s, and records no message', async (error, code, type) => {
  const { cache } = await start();
  const failing = () => {
    throw error;
  };
  await expect(cache.getOrLoad('product', 1, failing)).rejects.toBe(error);
  const [span] = exporter.getFinishedSpans();
  expect([span!.status, span!.attributes['error.type'], span!.events]).toEqual([
    { code },
    type,
    [],
  ]);
});
