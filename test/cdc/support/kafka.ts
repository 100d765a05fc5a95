import kafkajs from 'kafkajs';
import { startKafkaMock } from '../../support/servers/index.js';

/** A Canal message for an insert into shop.items. */
export const canalInsert = (id: number | string, extra = {}) =>
  JSON.stringify({
    database: 'shop',
    table: 'items',
    type: 'INSERT',
    data: [{ id: String(id) }],
    ...extra,
  });

/** Starts the mock broker, with a producer. */
export async function startKafka() {
  const mock = await startKafkaMock();
  const { brokers } = mock;
  const producer = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).producer();
  await producer.connect();
  let topics = 0;
  const send = (topic: string, ...messages: kafkajs.Message[]) =>
    producer.send({ topic, messages });
  return {
    brokers,
    send,
    /** The mock creates a topic, with four partitions, when it is first written to. */
    async createTopic() {
      const topic = `changes-${++topics}`;
      await send(topic, { value: null });
      return topic;
    },
    async stop() {
      await producer.disconnect();
      await mock.stop();
    },
  };
}
