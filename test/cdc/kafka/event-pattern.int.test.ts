import { Controller } from '@nestjs/common';
import { Ctx, EventPattern, KafkaContext, Transport } from '@nestjs/microservices';
import { Test } from '@nestjs/testing';
import { CacheService, CacheUnavailableError, CachingModule } from 'nestjs-breakwater';
import { CdcModule, CdcService, decodeChangeMessage } from 'nestjs-breakwater/cdc';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startKafka } from '../support/kafka.js';

it("serves Nest's own Kafka transport, which brings a failed message again", async () => {
  const kafka = await startKafka();
  onTestFinished(() => kafka.stop());
  const topic = await kafka.createTopic();

  @Controller()
  class ChangesController {
    constructor(private readonly cdc: CdcService) {}

    @EventPattern<string>(topic)
    async onChange(@Ctx() context: KafkaContext): Promise<void> {
      await this.cdc.apply(decodeChangeMessage(context.getMessage()));
    }
  }
  const module = await Test.createTestingModule({
    imports: [
      CachingModule.forRoot(),
      CdcModule.forRoot({ tables: { 'shop.items': { name: 'price', key: (row) => row.id } } }),
    ],
    controllers: [ChangesController],
  }).compile();
  const app = module.createNestMicroservice({
    transport: Transport.KAFKA,
    logger: false,
    options: {
      client: { brokers: kafka.brokers },
      subscribe: { fromBeginning: true },
      consumer: { groupId: 'shop', maxWaitTimeInMs: 100 },
      parser: { keepBinary: true },
    },
  });
  await app.listen();
  onTestFinished(() => app.close());

  const cache = app.get(CacheService);
  const [changed, neighbour] = ['9007199254740993', '9007199254740992'];
  for (const id of [changed, neighbour]) await cache.getOrLoad('price', id, () => 0);
  vi.spyOn(cache, 'invalidate').mockRejectedValueOnce(new CacheUnavailableError('away'));
  const value = `{"op":"c","source":{"db":"shop","table":"items"},"after":{"id":${changed}}}`;
  await kafka.send(topic, { value });
  await expect.poll(() => cache.get('price', changed)).toBeUndefined();
  expect(await cache.get('price', neighbour)).toEqual({ value: 0 });
});
