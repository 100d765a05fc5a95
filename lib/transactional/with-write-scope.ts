import type { TransactionalAdapter, TransactionalAdapterOptions } from '@nestjs-cls/transactional';
import { CacheService } from '../nest/cache.service.js';

/**
 * Makes an adapter of `@nestjs-cls/transactional` run every transaction inside a write scope. The
 * writes in it keep their fences up until it has committed or rolled back, and its reads bypass
 * the cache.
 *
 * ```ts
 * new ClsPluginTransactional({ adapter: withWriteScope(new TransactionalAdapterPrisma(options)) })
 * ```
 */
export function withWriteScope<Connection, Tx, Options>(
  adapter: TransactionalAdapter<Connection, Tx, Options>,
): TransactionalAdapter<Connection, Tx, Options> {
  return {
    connectionToken: adapter.connectionToken as unknown,
    connection: adapter.connection,
    defaultTxOptions: adapter.defaultTxOptions,
    supportsTransactionProxy: adapter.supportsTransactionProxy,
    onModuleInit: adapter.onModuleInit?.bind(adapter),
    onApplicationBootstrap: adapter.onApplicationBootstrap?.bind(adapter),
    onModuleDestroy: adapter.onModuleDestroy?.bind(adapter),
    beforeApplicationShutdown: adapter.beforeApplicationShutdown?.bind(adapter),
    onApplicationShutdown: adapter.onApplicationShutdown?.bind(adapter),
    extraProviderTokens: [CacheService, ...(adapter.extraProviderTokens ?? [])],
    optionsFactory: (connection, [cache, ...providers]) =>
      scoped(adapter.optionsFactory(connection, providers), cache as CacheService),
  };
}

/** Every propagation mode begins its transactions here. A savepoint is inside one of them. */
function scoped<Tx, Options>(
  inner: TransactionalAdapterOptions<Tx, Options>,
  cache: CacheService,
): TransactionalAdapterOptions<Tx, Options> {
  return {
    ...inner,
    wrapWithTransaction: (...args) =>
      cache.writeScope<unknown>(() => inner.wrapWithTransaction(...args)),
  };
}
