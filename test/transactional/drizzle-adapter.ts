import type { TransactionalAdapter } from '@nestjs-cls/transactional';
import type { NodePgDatabase } from 'drizzle-orm/node-postgres';

export type DrizzleAdapter = TransactionalAdapter<NodePgDatabase, NodePgDatabase, object>;

/** An adapter of `@nestjs-cls/transactional` for Drizzle, with savepoints. */
export function drizzleAdapter(connection: NodePgDatabase): DrizzleAdapter {
  return {
    connection,
    optionsFactory: (db) => ({
      wrapWithTransaction: (options, work, setTx) =>
        db.transaction(
          (tx) => (setTx(tx), work()),
          Object.keys(options).length ? options : undefined,
        ),
      wrapWithNestedTransaction: (_, work, setTx, outer) =>
        outer.transaction((tx) => (setTx(tx), work())),
      getFallbackInstance: () => db,
    }),
  };
}
