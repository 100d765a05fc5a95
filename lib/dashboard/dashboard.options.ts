import type { CanActivate, ModuleMetadata, Type } from '@nestjs/common';
import * as v from 'valibot';
import { field, options, parse } from '../nest/options/fields.js';

type Guard = CanActivate | Type<CanActivate>;

/** The options of `CacheDashboardModule`. */
export interface CacheDashboardOptions {
  /** Decides who may see keys and drop entries. Of a list, all must agree. */
  guard: Guard | Guard[];
  /** Below the app's global prefix. Default: `'breakwater'`. */
  path?: string;
  /** The modules that export what the guard injects. */
  imports?: ModuleMetadata['imports'];
}

/** Nest passes over a guard that has no `canActivate`, which would leave the page open. */
function isGuard(value: unknown): value is Guard {
  const holder: unknown = typeof value === 'function' ? value.prototype : value;
  return typeof (holder as Partial<CanActivate> | undefined)?.canActivate === 'function';
}

const schema = options({
  guard: field('a guard with a canActivate method, or a list of them', (value) => {
    const guards: unknown[] = [value].flat();
    return guards.length > 0 && guards.every(isGuard) ? guards : undefined;
  }),
  path: v.optional(
    field("a path such as 'admin/cache'", (value) =>
      typeof value === 'string' && /^\/?[\w.-]+(\/[\w.-]+)*\/?$/.test(value) ? value : undefined,
    ),
    'breakwater',
  ),
  imports: v.optional(v.array(v.any(), 'must be a list of modules'), []),
});

/** Checks the options, and fills in the defaults. */
export function dashboardSettings(given: unknown): v.InferOutput<typeof schema> {
  return parse(schema, given ?? {}, 'CacheDashboardModule');
}
