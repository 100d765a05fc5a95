import type { Monitor } from '../engine/monitor.js';
import type { Call } from '../engine/read/call.js';
import type { Reader } from '../engine/read/reader.js';

/**
 * The call `method(key)`, which reloads and puts stand in for. There is none if the method takes
 * its key from an object, or its callbacks need further arguments.
 */
export function plainCall(reader: Reader, key: unknown, monitor: Monitor): Call | undefined {
  if (key === undefined || reader.isBypassed()) return undefined;
  try {
    const call = reader.callOf(reader.plain(key));
    return call?.address.key === key ? call : undefined;
  } catch (error) {
    const cache = reader.cache.name;
    const message = `A write to "${cache}" only invalidated, because its key alone does not make an entry`;
    monitor.emit({ type: 'problem', source: 'callback', cache, message, error });
    return undefined;
  }
}
