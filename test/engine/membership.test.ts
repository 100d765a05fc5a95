import { expect, it } from 'vitest';
import { isPending } from '../support/engine/index.js';
import { shop } from './shop.js';

it('makes a writer wait for a member that has not acknowledged', async () => {
  const { a, b } = await shop();
  await b.find(1);
  b.link.deafen();
  const write = a.update(1);
  expect(await isPending(write)).toBe(true);
  await b.link.hear();
  await write;
  expect(await b.find(1)).toBe(2);
});
