import { name as nameField, parse } from '../../nest/options/fields.js';
import type { Explanation } from '../../observe/index.js';
import { idsMeantBy, NO_KEY } from '../../observe/key-text.js';
import { MAX_VARIANTS } from '../../observe/locate.js';
import { explainTyped, type StoredEntry } from '../../observe/operator.js';
import { cacheId } from '../../store/address.js';
import { expectAtMost } from '../arguments.js';
import { type Command, type Context, unusedPrefix } from '../command.js';
import { size } from '../format.js';
import { scanEntries } from '../stored-entries.js';

/** `breakwater explain`: the state of each stored variant of a key. */
export const explain: Command = {
  flags: [],
  prepare(args) {
    expectAtMost(2, args);
    const [given, key] = args.operands;
    const name = parse(nameField, given, 'The cache to explain');
    const ids = key === undefined ? [NO_KEY] : idsMeantBy(key);
    return async (context) => {
      const { deployment } = context;
      if (!(await deployment.isInUse())) {
        return { data: [], lines: [], failure: unusedPrefix(deployment) };
      }
      const variants = await scanVariants(context, name, ids);
      const data = await explainTyped(await deployment.engine(), name, key, variants);
      return { data, lines: data.flatMap(linesOf) };
    };
  },
};

/** A variant's address is a hash of arguments that only the app knows, so it has to be searched for. */
async function scanVariants(context: Context, name: string, ids: string[]): Promise<StoredEntry[]> {
  const found: StoredEntry[] = [];
  const start = `{${cacheId(name)}:${ids.length === 1 ? ids.join() : ''}`;
  for await (const { entries } of scanEntries(context, start)) {
    const variants = entries.filter(({ variant }) => variant !== 'number' && variant !== 'string');
    found.push(...variants.filter(({ id }) => ids.includes(id)));
    if (found.length >= MAX_VARIANTS) break;
  }
  return found.slice(0, MAX_VARIANTS);
}

function linesOf({ state, summary, bytes, version, tags = [] }: Explanation): string[] {
  const details = [
    ...(bytes === undefined ? [] : [`size ${size(bytes)}`]),
    ...(version === undefined ? [] : [`version ${version}`]),
    ...(tags.length === 0 ? [] : [`tags ${tags.join(', ')}`]),
  ];
  return [`${state}: ${summary}`, ...(details.length === 0 ? [] : [`  ${details.join('; ')}`])];
}
