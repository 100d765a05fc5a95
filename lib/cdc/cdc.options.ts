import * as v from 'valibot';
import type { Duration } from '../duration.js';
import { delay, duration, options } from '../nest/options/fields.js';
import { parseOptions } from './parse-options.js';
import { type TableRule, type TableRules, tableRulesSchema } from './rules/table-rule.js';
import type { ChangeSource } from './sources/change-source.js';

/** Options of `CdcModule`. */
export interface CdcOptions {
  /** The log to follow. Leave it out to pass changes to `CdcService.apply` yourself. */
  source?: ChangeSource;
  /** What each table's changes invalidate. */
  tables: TableRules;
  /** How long a reader that has died keeps the others from taking over. The default is `'10s'`. */
  lease?: Duration;
  /** Keeps dropped entries uncached this much longer, for read replicas that lag. The default is the cache's own. */
  settle?: Duration;
}

/** {@link CdcOptions}, checked and with their defaults. */
export interface CdcSettings {
  readonly source?: ChangeSource;
  readonly tables: Readonly<Record<string, readonly TableRule[]>>;
  readonly lease: number;
  readonly settle?: number;
}

const optionsSchema = options({
  // Present but undefined is a mistake, which would leave the cache stale without a word.
  source: v.exactOptional(
    v.custom<ChangeSource>(
      (source) => typeof (source as Partial<ChangeSource> | undefined)?.read === 'function',
      'must be a source, such as mysqlBinlog(...), postgresWal(...) or kafkaTopics(...)',
    ),
  ),
  tables: tableRulesSchema,
  lease: v.optional(duration, '10s'),
  settle: v.optional(delay),
});

/** Throws `CdcSetupError`, naming each option that is unknown or invalid. */
export function resolveCdcOptions(given: CdcOptions): CdcSettings {
  return parseOptions('CdcModule', optionsSchema, given);
}
