/** The module's options, as the app gave them. */
export const CACHE_OPTIONS = Symbol.for('nestjs-breakwater:options');

/** The module's options, validated and with their defaults. */
export const CACHE_SETTINGS = Symbol.for('nestjs-breakwater:settings');

/** The app's `Runtime`. */
export const CACHE_RUNTIME = Symbol.for('nestjs-breakwater:runtime');

/** An ioredis client for plain Redis work. See `@InjectCacheRedis()`. */
export const CACHE_REDIS = Symbol.for('nestjs-breakwater:redis');

/** The `Clock` of the engine and the embedded store. */
export const CACHE_CLOCK = Symbol.for('nestjs-breakwater:clock');

/** The app's `Monitor`. */
export const CACHE_MONITOR = Symbol.for('nestjs-breakwater:monitor');

/** The app's `Store`. */
export const CACHE_STORE = Symbol.for('nestjs-breakwater:store');
