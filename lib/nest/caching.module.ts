import {
  type ConfigurableModuleAsyncOptions,
  ConfigurableModuleBuilder,
  type DynamicModule,
  Global,
  Module,
} from '@nestjs/common';
import { bindingProviders } from './binding/index.js';
import { CacheService } from './cache.service.js';
import { coreProviders } from './core.providers.js';
import type { CachingModuleOptions } from './options/module-options.js';
import {
  CACHE_CLOCK,
  CACHE_MONITOR,
  CACHE_OPTIONS,
  CACHE_REDIS,
  CACHE_RUNTIME,
  CACHE_STORE,
} from './tokens.js';

/** What `useClass` and `useExisting` of `forRootAsync` must be. */
export interface CachingOptionsFactory {
  createCachingOptions(): CachingModuleOptions | Promise<CachingModuleOptions>;
}

/** The options of `CachingModule.forRootAsync`. */
export type CachingModuleAsyncOptions = ConfigurableModuleAsyncOptions<
  CachingModuleOptions,
  'createCachingOptions'
>;

const { ConfigurableModuleClass } = new ConfigurableModuleBuilder<CachingModuleOptions>({
  optionsInjectionToken: CACHE_OPTIONS,
})
  .setClassMethodName('forRoot')
  .setFactoryMethodName('createCachingOptions')
  .build();

/** Makes the caching decorators work throughout an app, and provides `CacheService`. */
@Global()
@Module({
  providers: [...coreProviders, ...bindingProviders, CacheService],
  exports: [CacheService, CACHE_RUNTIME, CACHE_REDIS, CACHE_STORE, CACHE_MONITOR, CACHE_CLOCK],
})
export class CachingModule extends ConfigurableModuleClass {
  /** With no options, the app runs on the embedded one-process store. */
  static override forRoot(options: CachingModuleOptions = {}): DynamicModule {
    return super.forRoot(options);
  }

  /** Takes the options from a factory, a class or an existing provider. */
  static override forRootAsync(options: CachingModuleAsyncOptions): DynamicModule {
    return super.forRootAsync(options);
  }
}
