import { parseExactJson } from '../../codec/exact-json.js';
import { messageOf } from '../../message-of.js';
import type { Change } from '../change.js';
import { canalTable, decodeCanal } from './canal.js';
import { debeziumTable, decodeDebezium, isDebeziumMarker } from './debezium.js';
import { isFields } from './fields.js';

const MAX_MESSAGE_LENGTH = 64 * 1024 * 1024;

/** A message from any Kafka client, or any other broker. Each part is bytes, text or parsed JSON. */
export interface ChangeMessage {
  readonly value: unknown;
  /** Debezium's events from PostgreSQL need it, since only the key tells which columns are known. */
  readonly key?: unknown;
}

/** Options of {@link decodeChangeMessage}. */
export interface DecodeOptions {
  /** Debezium reads PostgreSQL tables that all have `REPLICA IDENTITY FULL`. */
  fullOldRows?: boolean;
}

/**
 * Decodes a Canal or Debezium JSON message, whichever it is. It never throws: a message that cannot
 * be read gives a `gap`, which is reported and drops every cache that the message could concern.
 */
export function decodeChangeMessage(
  message: ChangeMessage,
  { fullOldRows = false }: DecodeOptions = {},
): Change[] {
  let table: string | undefined;
  try {
    if (message.value === undefined) throw new Error('it has no "value"; pass { value, key }');
    const { payload, schema } = open(message.value);
    // A tombstone only follows the delete that it repeats.
    if (payload === null) return [];
    if (!isFields(payload)) throw new Error('it is not a JSON object');

    if ('type' in payload && 'database' in payload) {
      table = canalTable(payload);
      return decodeCanal(payload);
    }
    if ('source' in payload && ('op' in payload || 'ddl' in payload)) {
      table = debeziumTable(payload);
      return decodeDebezium(payload, {
        schema,
        fullOldRows,
        keyColumns: () => columnsOf(message.key),
      });
    }
    if (isDebeziumMarker(payload)) return [];
    throw new Error("it is neither a flat Canal message nor a Debezium event with its 'source'");
  } catch (error) {
    return [{ kind: 'gap', table, problem: `a message could not be read: ${messageOf(error)}` }];
  }
}

function columnsOf(key: unknown): string[] {
  const { payload } = open(key ?? null);
  return isFields(payload) ? Object.keys(payload) : [];
}

/** Parses a key or value, and takes it out of Kafka Connect's schema envelope. */
function open(part: unknown): { payload: unknown; schema?: unknown } {
  const json = typeof part === 'string' || part instanceof Uint8Array ? parse(part) : part;
  const isEnvelope = isFields(json) && 'schema' in json && 'payload' in json;
  return isEnvelope ? { payload: json.payload, schema: json.schema } : { payload: json };
}

function parse(part: string | Uint8Array): unknown {
  if (part.length > MAX_MESSAGE_LENGTH) throw new Error('it is larger than 64 MiB');
  const text = (typeof part === 'string' ? part : new TextDecoder().decode(part)).trim();
  try {
    return text === '' ? null : parseExactJson(text);
  } catch {
    // The parser's own message quotes the text, and rows do not belong in a log.
    throw new Error('it is not JSON; use the JSON converter in Debezium, or flatMessage in Canal');
  }
}
