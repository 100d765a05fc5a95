import { Module } from '@nestjs/common';
import { ConfigurableModuleClass } from './cdc.module-definition.js';
import { CdcService } from './cdc.service.js';

/**
 * Follows a database's log and invalidates what it shows to have changed, whoever wrote it. Import
 * it beside `CachingModule`, once for each database.
 */
@Module({ providers: [CdcService], exports: [CdcService] })
export class CdcModule extends ConfigurableModuleClass {}
