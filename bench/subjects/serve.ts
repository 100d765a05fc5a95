import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Module, type DynamicModule, type INestApplication, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { Setup, Subject } from './subject.js';

/** Serves one controller beside one cache module, on the platform's default settings. */
export async function serve(
  { platform }: Setup,
  cache: DynamicModule,
  controller: Type,
): Promise<Subject> {
  @Module({ imports: [cache], controllers: [controller] })
  class AppModule {}

  const adapter = platform === 'fastify' ? new FastifyAdapter() : new ExpressAdapter();
  const app = await NestFactory.create<INestApplication<Server>>(AppModule, adapter, {
    logger: ['error', 'warn'],
  });
  await app.listen(0, '127.0.0.1');
  return { port: (app.getHttpServer().address() as AddressInfo).port };
}
