// The other process of values.int.test.ts: it fills the cache, or invalidates one key, and exits.
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { CachingModule } from 'nestjs-breakwater';
import { Editor, Teams, VALUES, Values } from './values.fixture.js';

const [redis, prefix, edited] = process.argv.slice(2);

@Module({
  imports: [
    CachingModule.forRoot({
      redis,
      prefix,
      absentTtl: '1h',
      timeout: { read: '30s', write: '30s' },
    }),
  ],
  providers: edited ? [Editor] : [Values],
  controllers: edited ? [] : [Teams],
})
class Worker {}

const app = await NestFactory.create(Worker, { logger: ['error'] });
await app.listen(0, '127.0.0.1');
if (edited) {
  await app.get(Editor).edit(edited);
} else {
  for (const kind of Object.keys(VALUES)) await app.get(Values).find(kind);
  for (const id of [1, 2]) await (await fetch(`${await app.getUrl()}/teams/${id}`)).text();
}
await app.close();
