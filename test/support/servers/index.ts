export * from './cluster.js';
export * from './kafka.js';
export * from './mariadb.js';
export * from './ports.js';
export * from './postgres.js';
export { ServerProcess, tempDir, until } from './process.js';
export * from './proxy.js';
export * from './redis.js';
export * from './sentinel.js';
