import { Module, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { CachingModule, type CachingModuleOptions } from 'nestjs-breakwater';

/** Starts a Nest app with no server, which prints its warnings and errors. */
export function startApp(caching: CachingModuleOptions, metadata: ModuleMetadata = {}) {
  @Module({ ...metadata, imports: [CachingModule.forRoot(caching), ...(metadata.imports ?? [])] })
  class AppModule {}

  return NestFactory.createApplicationContext(AppModule, {
    logger: ['warn', 'error'],
    abortOnError: false,
  });
}
