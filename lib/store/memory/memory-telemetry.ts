import { REPORTS_TOPIC, type Telemetry } from '../telemetry.js';
import type { Keyspace } from './keyspace.js';
import type { MemoryBus } from './memory-bus.js';

/** The telemetry of the embedded store. */
export class MemoryTelemetry implements Telemetry {
  private readonly byInstance = new Map<string, { text: string; deadline: number }>();

  constructor(
    private readonly keyspace: Keyspace,
    private readonly bus: MemoryBus,
  ) {}

  report(instance: string, text: string, lifeMs: number): Promise<void> {
    this.byInstance.set(instance, { text, deadline: this.keyspace.now() + lifeMs });
    return Promise.resolve();
  }

  reports(): Promise<string[]> {
    for (const [instance, { deadline }] of this.byInstance) {
      if (deadline <= this.keyspace.now()) this.byInstance.delete(instance);
    }
    return Promise.resolve([...this.byInstance.values()].map(({ text }) => text));
  }

  askForReports(): Promise<void> {
    this.bus.wake(REPORTS_TOPIC);
    return Promise.resolve();
  }

  turnover(): Promise<undefined> {
    return Promise.resolve(undefined);
  }
}
