import type { Provider } from '@nestjs/common';
import type { Runtime } from '../runtime.js';
import { CACHE_RUNTIME } from '../tokens.js';
import { Binder } from './binder.js';

/** The providers that make an app's decorated methods use its runtime. */
export const bindingProviders: Provider[] = [
  Binder,
  {
    provide: Symbol.for('nestjs-breakwater:binding'),
    inject: [Binder, CACHE_RUNTIME],
    useFactory: (binder: Binder, runtime: Runtime): void => binder.connect(runtime),
  },
];
