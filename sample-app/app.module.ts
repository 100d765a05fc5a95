import { randomBytes } from 'node:crypto';
import { Module, ValidationPipe, type DynamicModule } from '@nestjs/common';
import { APP_PIPE } from '@nestjs/core';
import { CachingModule } from 'nestjs-breakwater';
import { CacheDashboardModule, LoopbackGuard } from 'nestjs-breakwater/dashboard';
import type { Backends } from './config.js';
import { captureChanges } from './database/change-capture.js';
import { DatabaseModule } from './database/database.module.js';
import { HomeModule } from './home/home.module.js';
import { PermissionsModule } from './permissions/permissions.module.js';
import { PricesModule } from './prices/prices.module.js';
import { ProductsModule } from './products/products.module.js';
import { StockModule } from './stock/stock.module.js';
import { ViewsModule } from './views/views.module.js';

@Module({
  imports: [HomeModule, PermissionsModule, PricesModule, ProductsModule, StockModule, ViewsModule],
  providers: [
    {
      provide: APP_PIPE,
      useValue: new ValidationPipe({
        transform: true,
        whitelist: true,
        forbidNonWhitelisted: true,
      }),
    },
  ],
})
export class AppModule {
  static register({ redis, databaseUrl, changeCapture }: Backends): DynamicModule {
    // A prefix stands for one database, and each process's PGlite is a new one.
    const prefix = databaseUrl ? 'shop' : `shop-${randomBytes(4).toString('hex')}`;
    return {
      module: AppModule,
      imports: [
        DatabaseModule.forRoot(databaseUrl),
        CachingModule.forRoot(redis ? { redis, prefix } : {}),
        // Under NODE_ENV=production this guard admits nobody. A real shop would use its admins' guard.
        CacheDashboardModule.forRoot({ guard: LoopbackGuard }),
        ...(changeCapture && databaseUrl ? [captureChanges(databaseUrl)] : []),
      ],
    };
  }
}
