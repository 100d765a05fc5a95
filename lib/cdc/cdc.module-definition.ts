import { ConfigurableModuleBuilder } from '@nestjs/common';
import type { CdcOptions } from './cdc.options.js';

/** The token of the options that `CdcModule` was given. */
export const CDC_OPTIONS = Symbol.for('nestjs-breakwater:cdc-options');

/** Gives `CdcModule` its `forRoot` and `forRootAsync`. */
export const { ConfigurableModuleClass } = new ConfigurableModuleBuilder<CdcOptions>({
  optionsInjectionToken: CDC_OPTIONS,
  alwaysTransient: true,
})
  .setClassMethodName('forRoot')
  .setFactoryMethodName('createCdcOptions')
  .build();
