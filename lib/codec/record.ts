/**
 * What a payload is. All but `value` say that the thing does not exist: `nothing` is `null` or
 * `undefined`, `thrown` an error to throw again, and `gap` a key that a batch left out.
 */
export const RESULT_KINDS = ['value', 'nothing', 'thrown', 'gap'] as const;

/** See `RESULT_KINDS`. */
export type ResultKind = (typeof RESULT_KINDS)[number];

/** A cached result, with what is needed to judge whether it may still be served. */
export interface EntryRecord {
  /** When it was loaded, on the store's clock. */
  storedAt: number;
  /** When it expires, on the store's clock. */
  freshUntil: number;
  kind: ResultKind;
  /** The guards of the entry's own tags, sorted and separated by spaces. */
  tags: string;
  /** The tokens that the entry's guards had before the load, one after the other. */
  stamp: string;
  payload: Buffer;
}

const FORMAT = 1;

const AT = { kind: 1, length: 2, storedAt: 6, freshUntil: 14, tags: 22, stamp: 26, body: 30 };

/** A record's first bytes hold its two timestamps, which tell it from any other of that entry. */
export const RECORD_ID_BYTES = AT.tags;

/** Lays a record out as header, tags, stamp and payload. */
export function encodeRecord(record: EntryRecord): Buffer {
  const tagBytes = record.tags === '' ? 0 : Buffer.byteLength(record.tags);
  const stampAt = AT.body + tagBytes;
  const payloadAt = stampAt + record.stamp.length;
  const bytes = Buffer.allocUnsafe(payloadAt + record.payload.length);
  bytes[0] = FORMAT;
  bytes[AT.kind] = RESULT_KINDS.indexOf(record.kind);
  bytes.writeUInt32BE(bytes.length, AT.length);
  bytes.writeDoubleBE(record.storedAt, AT.storedAt);
  bytes.writeDoubleBE(record.freshUntil, AT.freshUntil);
  bytes.writeUInt32BE(tagBytes, AT.tags);
  bytes.writeUInt32BE(record.stamp.length, AT.stamp);
  if (tagBytes > 0) bytes.write(record.tags, AT.body);
  bytes.write(record.stamp, stampAt, 'latin1');
  bytes.set(record.payload, payloadAt);
  return bytes;
}

/** Gives `undefined` for bytes that are truncated or in another format. */
export function decodeRecord(bytes: Buffer): EntryRecord | undefined {
  if (bytes.length < AT.body || bytes[0] !== FORMAT) return undefined;
  const stampAt = AT.body + bytes.readUInt32BE(AT.tags);
  const payloadAt = stampAt + bytes.readUInt32BE(AT.stamp);
  if (bytes.readUInt32BE(AT.length) !== bytes.length || payloadAt > bytes.length) return undefined;
  const kind = RESULT_KINDS[bytes.readUInt8(AT.kind)];
  if (!kind) return undefined;
  return {
    storedAt: bytes.readDoubleBE(AT.storedAt),
    freshUntil: bytes.readDoubleBE(AT.freshUntil),
    kind,
    tags: stampAt === AT.body ? '' : bytes.toString('utf8', AT.body, stampAt),
    stamp: bytes.toString('latin1', stampAt, payloadAt),
    payload: bytes.subarray(payloadAt),
  };
}
