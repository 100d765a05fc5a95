import { Controller, type DynamicModule, Module, UseGuards, VERSION_NEUTRAL } from '@nestjs/common';
import { DashboardController } from './dashboard.controller.js';
import { type CacheDashboardOptions, dashboardSettings } from './dashboard.options.js';

/** Serves a page that shows the whole fleet's caches, and explains or invalidates a key. */
@Module({})
export class CacheDashboardModule {
  /** Throws unless there is a guard. */
  static forRoot(options: CacheDashboardOptions): DynamicModule {
    const { guard, path, imports } = dashboardSettings(options);

    // Nest keeps a path and guards on the class, so each mount needs one of its own.
    @Controller({ path, version: VERSION_NEUTRAL })
    @UseGuards(...guard)
    class CacheDashboardController extends DashboardController {}

    return { module: CacheDashboardModule, imports, controllers: [CacheDashboardController] };
  }
}
