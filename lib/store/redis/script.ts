import { randomBytes } from 'node:crypto';
import { Batcher } from './batcher.js';
import type { Server } from './server.js';

const BATCH_SIZE = 32;

/** What a script can be given. Users' text only ever travels as an argument. */
export type Argument = string | number | Buffer;

/** The body of a Lua function, and the names of its parameters. */
export interface Script<Keys extends readonly string[], Args extends readonly string[]> {
  name: string;
  keys: Keys;
  args: Args;
  /** Which of the two timeouts applies. */
  serves: 'read' | 'write';
  /** Lua functions that the body calls. */
  helpers?: string;
  lua: string;
}

type Values<Names extends readonly string[], Value> = { [I in keyof Names]: Value };

/** Runs a script for one item. Items of one turn and one slot share a command. */
export type Runner<Keys extends readonly string[], Args extends readonly string[], Reply> = (
  keys: Values<Keys, string>,
  args: Values<Args, Argument>,
) => Promise<Reply>;

/** Keeps the parameter names as types, so that a call with too few values does not compile. */
export function script<const Keys extends readonly string[], const Args extends readonly string[]>(
  definition: Script<Keys, Args>,
): Script<Keys, Args> {
  return definition;
}

/*
 * A command can time out and still run later, or run twice. So tokens are minted here, from the
 * command's nonce and Redis's time, and a second run never brings back the first one's.
 */
const PRELUDE = `
local lineage = ARGV[1]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local minted = ARGV[2] .. string.format('%02d%06d', time[1] % 100, time[2])

local args = cjson.decode(ARGV[3])
if #ARGV > 3 then
  for i, arg in ipairs(args) do
    if type(arg) == 'number' then args[i] = ARGV[arg] end
  end
end

local function current(record)
  return type(record) == 'string' and string.sub(record, 1, #lineage) == lineage
end

local function keep(key, ms)
  if redis.call('PTTL', key) < tonumber(ms) then redis.call('PEXPIRE', key, ms) end
end
`;

function sourceOf({
  keys,
  args,
  helpers,
  lua,
}: Script<readonly string[], readonly string[]>): string {
  const values = [
    ...keys.map((_, i) => `KEYS[item * ${keys.length} + ${i + 1}]`),
    ...args.map((_, i) => `args[item * ${args.length} + ${i + 1}]`),
  ];
  return `${PRELUDE}${helpers ?? ''}
local function run(${[...keys, ...args].join(', ')})${lua}
end

local replies = {}
for item = 0, #KEYS / ${keys.length} - 1 do
  replies[item + 1] = run(${values.join(', ')}) or false
end
return replies`;
}

let stem = '';
let noncesLeft = 0;

/** Eight characters that no other command has: random, but for a counter in the last one. */
function nextNonce(): string {
  if (noncesLeft === 0) {
    stem = randomBytes(6).toString('base64url').slice(1);
    noncesLeft = 36;
  }
  return stem + (--noncesLeft).toString(36);
}

interface Item {
  keys: readonly string[];
  args: readonly Argument[];
}

/**
 * ioredis's work grows with the number of arguments, so the items' travel as one JSON list of
 * strings. Binary ones follow it, and the list holds their positions in ARGV.
 */
function valuesOf(items: readonly Item[], lineage: string, nonce: string): Argument[] {
  const values: Argument[] = [0];
  const list: (string | number)[] = [];
  const binaries: Buffer[] = [];
  for (const { keys, args } of items) {
    for (const key of keys) values.push(key);
    for (const arg of args)
      list.push(typeof arg === 'object' ? 3 + binaries.push(arg) : String(arg));
  }
  values[0] = values.length - 1;
  values.push(lineage, nonce, JSON.stringify(list), ...binaries);
  return values;
}

/**
 * Makes a script callable on a server. Strings in its reply arrive as Buffers. `undo` hears of each
 * item whose reply was lost, and of how anything that was minted for it starts.
 */
export function runnerOf<
  Keys extends readonly string[],
  Args extends readonly string[],
  Reply = unknown,
>(
  server: Server,
  definition: Script<Keys, Args>,
  parse: (reply: unknown) => Reply = (reply) => reply as Reply,
  undo?: (key: string, minted: string) => void,
): Runner<Keys, Args, Reply> {
  const { client, topology, timeouts } = server;
  const name = `breakwater_${definition.name}`;
  client.defineCommand(name, { lua: sourceOf(definition) });
  const command = Reflect.get(client, `${name}Buffer`) as (args: Argument[]) => Promise<unknown[]>;
  const timeoutMs = definition.serves === 'read' ? timeouts.readMs : timeouts.writeMs;

  const batcher = new Batcher<Item, Reply>(server, BATCH_SIZE, timeoutMs, (items, { lineage }) => {
    const nonce = nextNonce();
    return {
      replies: command
        .call(client, valuesOf(items, lineage, nonce))
        .then((replies) => replies.map(parse)),
      undo: undo && ((): void => items.forEach(({ keys }) => undo(keys[0] ?? '', lineage + nonce))),
    };
  });
  return (keys, args) => batcher.add(topology.slotOf(keys[0] ?? ''), { keys, args });
}
