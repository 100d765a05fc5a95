import { count } from '../format.js';
import { type NodeCheck, ok, problem, unreported, warning } from './check.js';

const NEARLY_FULL = 0.8;
const IDLE_SECONDS = 300;
/** Fewer idle connections than this are no sign of a leak. */
const MANY_IDLE = 100;
/** The cache uses its connection every second. */
const LEAST_TIMEOUT_SECONDS = 5;

/** Whether there is room for more instances. */
export const connections: NodeCheck = async (node) => {
  const [clients, stats] = await Promise.all([node.info('clients'), node.info('stats')]);
  const limit = Number(clients.maxclients ?? (await node.setting('maxclients')));
  if (Number.isNaN(limit)) return unreported('maxclients');
  const [open, rejected] = [Number(clients.connected_clients), Number(stats.rejected_connections)];
  const message = `${count(open)} of ${count(limit)} connections are in use.`;
  const remedy =
    "Raise maxclients, and the server's limit on open files with it, or close idle clients.";
  if (rejected === 0 && open < NEARLY_FULL * limit) return ok(message);
  const verdict = rejected > 0 && open >= NEARLY_FULL * limit ? problem : warning;
  return verdict(`${message} ${count(rejected)} were turned away since the start.`, remedy);
};

/** Whether forgotten connections pile up, or live ones are cut. */
export const idleClients: NodeCheck = async (node) => {
  const timeout = await node.setting('timeout');
  if (Number.isNaN(timeout)) return unreported('timeout');
  if (timeout > 0 && timeout < LEAST_TIMEOUT_SECONDS) {
    return warning(
      `timeout is ${timeout} s, so a short pause of the app costs it its connections.`,
      `Set timeout to ${IDLE_SECONDS}.`,
    );
  }
  const list = String(await node.ask((redis) => redis.client('LIST', 'TYPE', 'NORMAL')));
  const idle = [...list.matchAll(/ idle=(\d+)/g)].filter(([, s]) => Number(s) >= IDLE_SECONDS);
  const message = `timeout is ${timeout === 0 ? 'off' : `${timeout} s`}; ${count(idle.length)} clients have been idle for ${IDLE_SECONDS} s or more.`;
  if (idle.length < MANY_IDLE) return ok(message);
  return warning(
    message,
    `Find who leaves them open with CLIENT LIST, and set timeout to ${IDLE_SECONDS}. It never cuts the cache's own.`,
  );
};
