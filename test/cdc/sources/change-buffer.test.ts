import { expect, it, vi } from 'vitest';
import type { Change } from '../../../lib/cdc/change.js';
import { BUFFER_LIMITS, ChangeBuffer } from '../../../lib/cdc/sources/change-buffer.js';

const change: Change = { kind: 'table', table: 'a.b' };

function create() {
  const stopping = new AbortController();
  const buffer = new ChangeBuffer('start', stopping.signal);
  const flow = (buffer.flow = { pause: vi.fn(), resume: vi.fn() });
  return { buffer, flow, stopping };
}

it.each([
  ['changes', BUFFER_LIMITS.changes - 1, 0],
  ['bytes', 1, BUFFER_LIMITS.bytes - 1],
])('pauses its flow at the limit of %s, until a batch is taken', async (_limit, count, bytes) => {
  const { buffer, flow } = create();
  buffer.add(Array(count).fill(change), bytes);
  expect(flow.pause).not.toHaveBeenCalled();
  buffer.add([change], 1);
  expect(flow.pause).toHaveBeenCalled();
  expect(flow.resume).not.toHaveBeenCalled();
  expect((await buffer.take()).changes).toHaveLength(count + 1);
  expect(flow.resume).toHaveBeenCalled();
});

it('never gives a position that is ahead of its batch', async () => {
  const { buffer, flow } = create();
  flow.resume.mockImplementation(() => (buffer.position = 'later'));
  buffer.add([change]);
  expect(await buffer.take()).toEqual({ changes: [change], position: 'start' });
});

it('gives no batch once the stream has failed', async () => {
  const { buffer } = create();
  buffer.add([change]);
  buffer.fail(new Error('torn'));
  await expect(buffer.take()).rejects.toThrow('torn');
});

it('stops waiting when it is aborted', async () => {
  const { buffer, stopping } = create();
  const taking = buffer.take();
  stopping.abort(new Error('closing'));
  await expect(taking).rejects.toThrow('closing');
});
