import { onTestFinished } from 'vitest';
import type { Change } from '../../../lib/cdc/change.js';
import type { ChangeSource } from '../../../lib/cdc/sources/change-source.js';
import { until } from '../../support/servers/index.js';

/** Reads a source as the module would, with no cache: it keeps the changes and the position. */
export function follow(source: ChangeSource, names: string[], position?: string) {
  const stopping = new AbortController();
  const tables = names.map((name) => ({ name, columns: [] }));
  const reader = {
    changes: [] as Change[],
    position,
    failure: undefined as unknown,
    /** While set, a batch with changes is not confirmed until it resolves. */
    gate: undefined as Promise<unknown> | undefined,
    /** Waits for `count` changes, and takes all that have come. */
    async next(count = 1) {
      await until(
        `${count} changes arrive`,
        () => reader.failure ?? reader.changes.length >= count,
      );
      if (reader.failure) throw reader.failure;
      return reader.changes.splice(0);
    },
    async stop() {
      stopping.abort();
      await done;
    },
  };
  const done = (async () => {
    try {
      const { signal } = stopping;
      for await (const batch of source.read({ tables, prefix: 'test', position, signal })) {
        reader.changes = reader.changes.concat(batch.changes);
        if (batch.changes.length > 0) await reader.gate;
        if (signal.aborted) return;
        reader.position = batch.position;
      }
    } catch (error) {
      if (!stopping.signal.aborted) reader.failure = error;
    }
  })();
  onTestFinished(() => reader.stop());
  return reader;
}

/** Follows from now, once the first gap has been taken. */
export async function followFromNow(source: ChangeSource, ...names: string[]) {
  const reader = follow(source, names);
  await reader.next();
  return reader;
}

/** What a source's check says must change. */
export function problemsOf(source: ChangeSource, name: string, ...columns: string[]) {
  return source.check([{ name, columns }]).then(
    () => 'none',
    (error: Error) => `${error.name}: ${error.message}`,
  );
}
