import { Module, type DynamicModule, type FactoryProvider } from '@nestjs/common';
import { CachingModule } from '../nest/caching.module.js';
import type { CachingModuleOptions } from '../nest/options/module-options.js';
import { moduleSettings } from '../nest/options/module.schema.js';
import { CACHE_CLOCK, CACHE_OPTIONS, CACHE_SETTINGS } from '../nest/tokens.js';
import { TestClock } from './test-clock.js';

/** The app's own options, without Redis and without what makes counts and lifetimes vary. */
function testSettings(options: CachingModuleOptions | undefined): unknown {
  return moduleSettings({
    ...options,
    redis: false,
    lock: { ...options?.lock, servers: undefined },
    jitter: 0,
    refreshAhead: false,
    audit: 0,
  });
}

/** Stands in for `CachingModule` in a test: the embedded store, on a clock that can be advanced. */
@Module({})
export class CachingTestingModule {
  /** Takes the options of `CachingModule.forRoot`, and never connects to Redis. */
  static forRoot(options?: CachingModuleOptions): DynamicModule {
    const module = CachingModule.forRoot(options);
    const overrides = [
      { provide: CACHE_SETTINGS, inject: [CACHE_OPTIONS], useFactory: testSettings },
      { provide: CACHE_CLOCK, useFactory: (): TestClock => new TestClock() },
    ];
    return { ...module, providers: [...(module.providers ?? []), ...overrides] };
  }

  /** Does the same to the `CachingModule` that the modules under test import themselves. */
  static override<Builder extends OverridableModule>(builder: Builder): Builder {
    builder
      .overrideProvider(CACHE_SETTINGS)
      .useFactory({ inject: [CACHE_OPTIONS], factory: testSettings });
    builder.overrideProvider(CACHE_CLOCK).useValue(new TestClock());
    return builder;
  }
}

/** What `Test.createTestingModule` returns. */
export interface OverridableModule {
  overrideProvider(token: unknown): {
    useValue(value: unknown): unknown;
    useFactory(options: {
      factory: FactoryProvider['useFactory'];
      inject?: FactoryProvider['inject'];
    }): unknown;
  };
}
