import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { kafkaTopics } from '../../../lib/cdc/kafka/kafka-topics.js';
import { BUFFER_LIMITS } from '../../../lib/cdc/sources/change-buffer.js';
import { follow, followFromNow, problemsOf } from '../support/follow.js';
import { canalInsert, startKafka } from '../support/kafka.js';

let kafka: Awaited<ReturnType<typeof startKafka>>;
let topic: string;
const table = 'shop.items';
const source = () => kafkaTopics({ brokers: kafka.brokers, topics: topic });
const inserted = (id: number) => ({ kind: 'row', table, after: { id: String(id) } });
const send = (id: number, partition = 0, extra = {}) =>
  kafka.send(topic, { value: canalInsert(id, extra), partition });

beforeAll(async () => {
  kafka = await startKafka();
});
afterAll(() => kafka.stop());
beforeEach(async () => {
  topic = await kafka.createTopic();
});

it('starts at the end, and resumes each partition from the saved position', async () => {
  await send(1);
  const first = await followFromNow(source(), table);
  await send(2);
  expect(await first.next()).toEqual([inserted(2)]);
  await first.stop();

  await send(3);
  await send(4, 3);
  const changes = await follow(source(), [table], first.position).next(2);
  expect(new Set(changes)).toEqual(new Set([inserted(3), inserted(4)]));
});

it('reads on past a malformed message', async () => {
  const reader = await followFromNow(source(), table);
  await kafka.send(topic, { value: '{"data":', partition: 0 });
  await send(1);
  expect(await reader.next(2)).toMatchObject([{ kind: 'gap' }, inserted(1)]);
});

it('reports a gap and goes on when the broker has deleted unread messages', async () => {
  const first = await followFromNow(source(), table);
  await first.stop();
  // The mock keeps 5 MB of each partition.
  for (let id = 0; id < 8; id++) await send(id, 0, { sql: 'x'.repeat(900_000) });

  const reader = follow(source(), [table], first.position);
  expect(await reader.next()).toEqual([
    { kind: 'gap', problem: expect.stringMatching(/no longer/) },
  ]);
  await send(9);
  expect(await reader.next()).toEqual([inserted(9)]);
});

it('stops fetching while delivery is stuck, and notices what was deleted meanwhile', async () => {
  const reader = await followFromNow(source(), table);
  let release = () => {};
  reader.gate = new Promise<void>((resolve) => (release = resolve));
  onTestFinished(() => release());
  await send(1);
  await reader.next();
  const data = Array(BUFFER_LIMITS.changes).fill({ id: '2' });
  await send(2, 0, { data });
  for (let id = 0; id < 12; id++) await send(id, 0, { sql: 'x'.repeat(900_000) });

  release();
  const gap = () => reader.failure ?? reader.changes.find(({ kind }) => kind === 'gap');
  await expect.poll(gap).toEqual({ kind: 'gap', problem: expect.stringMatching(/no longer/) });
});

it('names a topic that does not exist', async () => {
  const typo = kafkaTopics({ brokers: kafka.brokers.join(), topics: `${topic}, chnages` });
  expect(await problemsOf(typo, table)).toMatch(/^CdcSetupError.*\n- Kafka shows no topic chnages/);
  expect(await problemsOf(source(), table)).toBe('none');
});
