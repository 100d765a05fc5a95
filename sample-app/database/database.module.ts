import { Module, type DynamicModule } from '@nestjs/common';
import { Database } from './database.js';

@Module({})
export class DatabaseModule {
  static forRoot(url: string | undefined): DynamicModule {
    return {
      module: DatabaseModule,
      global: true,
      providers: [{ provide: Database, useFactory: () => Database.open(url) }],
      exports: [Database],
    };
  }
}
