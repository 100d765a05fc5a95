import { randomUUID } from 'node:crypto';
import type { Admin, Batch, Kafka, KafkaConfig } from 'kafkajs';
import * as v from 'valibot';
import { options } from '../../nest/options/fields.js';
import { refuse } from '../cdc-setup.error.js';
import type { Change } from '../change.js';
import { decodeChangeMessage, type DecodeOptions } from '../messages/decode-change-message.js';
import { parseOptions } from '../parse-options.js';
import { ChangeBuffer } from '../sources/change-buffer.js';
import type { ChangeBatch, ChangeSource, ReadRequest } from '../sources/change-source.js';
import { CONNECT_TIMEOUT_MS, loadPeer, textSchema } from '../sources/connection.js';

/** Options of {@link kafkaTopics}. */
export interface KafkaTopicsOptions extends DecodeOptions {
  /** `host:port` of each broker, as a list or separated by commas. */
  brokers: string | readonly string[];
  /** The topics that Canal or Debezium write to, as a list or separated by commas. */
  topics: string | readonly string[];
  /** How the consumer group's name begins. The default is `breakwater`. */
  groupPrefix?: string;
  /** Any further options of `kafkajs`, such as `ssl` and `sasl`. */
  driver?: object;
}

const listSchema = v.pipe(
  v.union([v.string(), v.array(v.string())], 'must be text or a list of text'),
  v.transform((list) =>
    String(list)
      .split(/[\s,]+/)
      .filter(Boolean),
  ),
  v.nonEmpty('is empty'),
);
const optionsSchema = options({
  brokers: listSchema,
  topics: listSchema,
  groupPrefix: v.optional(textSchema, 'breakwater'),
  fullOldRows: v.optional(v.boolean('must be true or false')),
  driver: v.optional(v.looseObject({}, 'must be an object')),
});

/** The next offset to read, by `topic/partition`. */
type Offsets = Partial<Record<string, string>>;
/** The offsets that the broker still holds, by `topic/partition`. */
type Ranges = Map<string, { low: bigint; high: bigint }>;

const LOST: Change = { kind: 'gap', problem: 'Kafka no longer holds the next message to read' };

/** Follows Canal or Debezium JSON messages in Kafka. Needs the package `kafkajs`. */
export function kafkaTopics(given: KafkaTopicsOptions): ChangeSource {
  const parsed = parseOptions('kafkaTopics', optionsSchema, given);
  const { brokers, topics, groupPrefix, driver } = parsed;
  const createClient = async (): Promise<Kafka> => {
    const { default: kafkajs } = await loadPeer(import('kafkajs'), 'kafkajs');
    const config: KafkaConfig = {
      clientId: 'breakwater',
      brokers,
      connectionTimeout: CONNECT_TIMEOUT_MS,
      // Failures are reported and retried by the reader.
      logLevel: kafkajs.logLevel.NOTHING,
      retry: { retries: 2 },
      ...driver,
    };
    return new kafkajs.Kafka(config);
  };

  async function* follow(
    kafka: Kafka,
    admin: Admin,
    request: ReadRequest,
  ): AsyncGenerator<ChangeBatch> {
    const ranges = await rangesOf(admin, topics);
    const saved =
      request.position === undefined ? undefined : (JSON.parse(request.position) as Offsets);
    const canResume =
      saved !== undefined && [...ranges.keys()].every((id) => holds(ranges, id, saved));
    const offsets: Offsets = canResume
      ? saved
      : Object.fromEntries([...ranges].map(([id, { high }]) => [id, String(high)]));
    const buffer = new ChangeBuffer(JSON.stringify(offsets), request.signal);
    if (!canResume) {
      const changes: Change[] = [saved ? LOST : { kind: 'gap' }];
      yield { changes, position: buffer.position, preliminary: true };
    }

    // Offsets are saved with the cache and one instance reads, so the group has nothing to share.
    // A new one starts at once, without waiting for a dead reader's session to expire.
    const consumer = kafka.consumer({
      groupId: `${groupPrefix}-${request.prefix}-${randomUUID()}`,
      allowAutoTopicCreation: false,
      maxWaitTimeInMs: 500,
      metadataMaxAge: 10_000,
      retry: { retries: 2, restartOnFailure: () => Promise.resolve(false) },
    });
    let room: Promise<void> | undefined;
    let makeRoom = (): void => undefined;
    buffer.flow = {
      pause: () => void (room ??= new Promise((resolve) => (makeRoom = resolve))),
      resume() {
        room = undefined;
        makeRoom();
      },
    };

    const read = async ({ topic, partition, messages }: Batch): Promise<void> => {
      const id = `${topic}/${partition}`;
      const skipped = BigInt(messages[0]?.offset ?? 0) - BigInt(offsets[id] ?? 0);
      // The client silently skips what the broker has deleted. Transactions leave harmless holes.
      if (skipped < 0n || (skipped > 0n && !holds(await rangesOf(admin, [topic]), id, offsets))) {
        buffer.add([LOST]);
      }
      for (const message of messages) {
        buffer.add(
          decodeChangeMessage(message, parsed),
          message.value?.length,
          Number(message.timestamp),
        );
        offsets[id] = String(BigInt(message.offset) + 1n);
      }
      buffer.position = JSON.stringify(offsets);
      await room;
    };

    consumer.on(consumer.events.CRASH, ({ payload }) => buffer.fail(payload.error));
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      for (const [topic, partitions] of Object.entries(payload.memberAssignment)) {
        for (const partition of partitions) {
          consumer.seek({ topic, partition, offset: offsets[`${topic}/${partition}`] ?? '0' });
        }
      }
    });
    try {
      await consumer.connect();
      await consumer.subscribe({ topics, fromBeginning: true });
      await consumer.run({ autoCommit: false, eachBatch: ({ batch }) => read(batch) });
      while (true) yield await buffer.take();
    } finally {
      buffer.flow.resume();
      buffer.flow = undefined;
      await consumer.disconnect();
    }
  }

  return {
    id: `kafka://${brokers.join(',')}/${topics.join(',')}`,

    async check() {
      const admin = (await createClient()).admin();
      try {
        await admin.connect();
        const existing = await admin.listTopics();
        const advice = 'Create it, or let this user describe and read it.';
        refuse(
          topics.map((it) => !existing.includes(it) && `Kafka shows no topic ${it}. ${advice}`),
        );
      } finally {
        await admin.disconnect();
      }
    },

    async *read(request) {
      const kafka = await createClient();
      const admin = kafka.admin();
      try {
        await admin.connect();
        yield* follow(kafka, admin, request);
      } finally {
        await admin.disconnect();
      }
    },
  };
}

async function rangesOf(admin: Admin, topics: readonly string[]): Promise<Ranges> {
  const ranges: Ranges = new Map();
  for (const topic of topics) {
    for (const { partition, low, high } of await admin.fetchTopicOffsets(topic)) {
      ranges.set(`${topic}/${partition}`, { low: BigInt(low), high: BigInt(high) });
    }
  }
  return ranges;
}

/** Whether a partition can be read on. One that was added later is read from its start. */
function holds(ranges: Ranges, id: string, offsets: Offsets): boolean {
  const range = ranges.get(id);
  const next = BigInt(offsets[id] ?? 0);
  return range !== undefined && range.low <= next && next <= range.high;
}
