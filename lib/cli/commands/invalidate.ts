import { delay, name as nameField, parse } from '../../nest/options/fields.js';
import { doubtAbout, type Order, targetsOf } from '../../observe/operator.js';
import { readReports, type Report } from '../../observe/report.js';
import type { Arguments } from '../arguments.js';
import { type Command, unusedPrefix, UsageError } from '../command.js';

/** `breakwater invalidate`: the same fenced write as the app's, so it reaches every memory. */
export const invalidate: Command = {
  flags: ['tag', 'all', 'settle', 'membership'],
  prepare(args) {
    const order = orderOf(args);
    const targets = targetsOf(order);
    const { settle, membership } = args.flags;
    const settleMs = settle === undefined ? undefined : parse(delay, settle, '--settle');
    return async ({ deployment, terminal }) => {
      const engine = await deployment.engine();
      const isInUse = await deployment.isInUse();
      const warning = isInUse && order.name && (await doubtAbout(engine, order.name));
      if (warning) terminal.warn(warning);
      const reports = await readReports(engine.store);
      if (membership === undefined && reports.length > 0) {
        engine.settings.membershipMs = longest(reports, 'membershipMs');
      }
      // The signs of use can be evicted, so the write goes out even without them.
      try {
        await engine.start();
        await engine.writes.drop(targets, settleMs ?? longest(reports, 'settleMs'));
      } finally {
        await engine.stop();
      }
      const data = { invalidated: order };
      if (!isInUse) return { data, lines: [], failure: unusedPrefix(deployment) };
      return { data, lines: [`Invalidated ${describe(order)} on every instance.`] };
    };
  },
};

function orderOf({ operands: [given, ...keys], flags: { tag: tags = [], all } }: Arguments): Order {
  if (given === undefined) {
    if (all && tags.length > 0) throw new UsageError('Give --all or --tag, not both');
    if (all) return { everything: true };
    if (tags.length > 0) return { tags };
    throw new UsageError('Say what to invalidate: a cache and its keys, --tag or --all');
  }
  if (keys.length > 0 === (all ?? false)) {
    throw new UsageError('After the cache, give either its keys or --all');
  }
  return { name: parse(nameField, given, 'The cache'), keys, tags };
}

function longest(reports: readonly Report[], setting: keyof Report['settings']): number {
  return Math.max(0, ...reports.map(({ settings }) => settings[setting]));
}

function describe({ name, keys = [], tags = [], everything }: Order): string {
  const parts = [
    everything && 'everything',
    name !== undefined && `${keys.length === 0 ? 'all' : `${keys.length} key(s)`} of "${name}"`,
    tags.length > 0 && `${tags.length} tag(s)`,
  ];
  return parts.filter(Boolean).join(' and ');
}
