import { Logger } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { Clock } from '../clock.js';
import type { CacheEvent } from '../engine/monitor.js';
import { messageOf } from '../message-of.js';

const QUIET_MS = 60_000;
const MAX_TOPICS = 1000;

/** Logs what an operator should know: each kind of trouble at most once a minute. */
export class EventLogger {
  private readonly logger = new Logger('Breakwater');
  private readonly topics = new LRUCache<string, { quietUntil: number; skipped: number }>({
    max: MAX_TOPICS,
  });
  private outageLogged = false;

  constructor(private readonly clock: Clock) {}

  log(event: CacheEvent): void {
    if (event.type === 'unavailable') {
      const text = `Redis is unavailable, so reads go to the origin: ${messageOf(event.error)}`;
      this.outageLogged = this.warn('unavailable', QUIET_MS, text) || this.outageLogged;
    } else if (event.type === 'available' && this.outageLogged) {
      this.outageLogged = false;
      this.logger.log('Redis is available again');
    } else if (event.type === 'uncacheable') {
      // The code is at fault, so saying it again would not help. Any item of a list is one fault.
      const topic = `${event.cache} ${event.message.replace(/\d+/g, '')}`;
      this.warn(
        topic,
        Infinity,
        `A result of "${event.cache}" is returned uncached. ${event.message}`,
      );
    } else if (event.type === 'audit' && event.stale) {
      // The key stays out of the log, since it may be a secret or a person's name.
      const text = `"${event.cache}" served a value that the origin no longer has. Some write to it lacks an @Invalidate`;
      this.warn(`audit ${event.cache}`, QUIET_MS, text);
    } else if (event.type === 'problem') {
      const cause = event.error === undefined ? '' : `: ${messageOf(event.error)}`;
      this.warn(`${event.source} ${event.cache ?? ''}`, QUIET_MS, event.message + cause);
    }
  }

  private warn(topic: string, quietMs: number, text: string): boolean {
    const now = this.clock.now();
    const earlier = this.topics.get(topic);
    if (earlier && now < earlier.quietUntil) {
      earlier.skipped++;
      return false;
    }
    this.topics.set(topic, { quietUntil: now + quietMs, skipped: 0 });
    this.logger.warn(earlier?.skipped ? `${text} (and ${earlier.skipped} more like it)` : text);
    return true;
  }
}
