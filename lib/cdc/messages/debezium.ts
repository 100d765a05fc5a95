import type { Change } from '../change.js';
import { type Fields, isFields, readRow } from './fields.js';

/** Stands for a large value that an update left alone: as text, and as bytes in base64. */
const UNAVAILABLE = new Set<unknown>([
  '__debezium_unavailable_value',
  btoa('__debezium_unavailable_value'),
]);

/** What a Debezium event does not say about itself. */
export interface DebeziumContext {
  /** The envelope's schema, if the converter sends one. */
  readonly schema: unknown;
  /** The columns of the message's key. */
  readonly keyColumns: () => readonly string[];
  readonly fullOldRows: boolean;
}

/** The table that a Debezium event is about, if it says so. */
export function debeziumTable({ source }: Fields): string | undefined {
  if (!isFields(source) || typeof source.table !== 'string' || source.table === '')
    return undefined;
  const schema = source.schema ?? source.db;
  return typeof schema === 'string' && schema !== '' ? `${schema}.${source.table}` : undefined;
}

/** Whether this is a heartbeat or a transaction's boundary, which change no row. */
export function isDebeziumMarker(event: Fields): boolean {
  const fields = Object.keys(event);
  const isHeartbeat = fields.length > 0 && fields.every((field) => field.startsWith('ts_'));
  return (
    isHeartbeat || ((event.status === 'BEGIN' || event.status === 'END') && 'event_count' in event)
  );
}

/** Decodes the payload of a Debezium change event or schema change event. */
export function decodeDebezium(event: Fields, context: DebeziumContext): Change[] {
  const table = debeziumTable(event);
  const { op, ddl, databaseName, source } = event;
  if (op === undefined) {
    const changes: Change[] = table === undefined ? [] : [{ kind: 'table', table }];
    const schema = typeof databaseName === 'string' ? databaseName : undefined;
    return typeof ddl === 'string'
      ? [...changes, { kind: 'statement', sql: ddl, schema }]
      : changes;
  }
  if (op === 'm') return [];
  if (table === undefined) throw new Error('its "source" names no table');
  if (op === 't') return [{ kind: 'table', table }];

  const scales = decimalScales(context.schema);
  let before: Fields = {};
  const convert = (value: unknown, column: string): unknown => {
    if (UNAVAILABLE.has(Array.isArray(value) ? value[0] : value)) return before[column];
    const scale = scales.get(column);
    return scale !== undefined && typeof value === 'string' ? decimalText(value, scale) : value;
  };
  if (op === 'c' || op === 'r')
    return [{ kind: 'row', table, after: readRow(event.after, convert) }];
  if (op !== 'u' && op !== 'd') throw new Error('its "op" is not known');

  before = readRow(event.before ?? {}, convert);
  const after = op === 'u' ? readRow(event.after, convert) : undefined;
  if (
    isFields(source) &&
    source.connector === 'postgresql' &&
    !(context.fullOldRows && event.before)
  ) {
    // Without REPLICA IDENTITY FULL only the key is known. Other columns are filled with nulls and
    // defaults that look like values, and an update that keeps its key has no old row at all.
    const known = event.before == null ? after : before;
    before = Object.fromEntries(context.keyColumns().map((column) => [column, known?.[column]]));
  }
  return [{ kind: 'row', table, before, after }];
}

/** The scale of each column that holds a Kafka Connect decimal. */
function decimalScales(schema: unknown): Map<string, number> {
  const fieldsOf = (struct: unknown): Fields[] =>
    isFields(struct) && Array.isArray(struct.fields) ? struct.fields.filter(isFields) : [];
  const row = fieldsOf(schema).find(({ field }) => field === 'after');
  const scales = new Map<string, number>();
  for (const { name, field, parameters } of fieldsOf(row)) {
    if (name !== 'org.apache.kafka.connect.data.Decimal' || !isFields(parameters)) continue;
    scales.set(String(field), Number(parameters.scale));
  }
  return scales;
}

/** A decimal travels as its digits: a big-endian two's complement integer, in base64. */
function decimalText(base64: string, scale: number): string {
  if (!(Math.abs(scale) <= 1000) || base64.length > 1000) throw new Error('a decimal is too long');
  const hex = Buffer.from(base64, 'base64').toString('hex');
  const unscaled = BigInt.asIntN(hex.length * 4, BigInt(`0x${hex}`));
  if (scale <= 0) return String(unscaled * 10n ** BigInt(-scale));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}
