import type { Clock } from '../../../lib/clock.js';
import { type Command, type Message, outage, type Tap } from '../../support/engine/index.js';
import type { Process } from './process.js';
import type { World } from './world.js';

const TIMEOUT_MS = 100;
const FAULT_SHARE = 0.03;
const LATEST_MS = 600;

/**
 * The network between one instance and the store. Commands overtake each other, as they do on a
 * cluster. Messages keep their order.
 */
export class Wire implements Tap {
  partitionedUntil = 0;
  silentUntil = 0;
  cutSubscription = (): void => undefined;
  private readonly inbox: Message[] = [];
  private lastDelivery = 0;
  private readonly clock: Clock;
  /** Some subscribers are always behind, though by less than a lease. */
  private readonly lagMs: number;

  constructor(
    private readonly world: World,
    private readonly process: Process,
    private readonly name: string,
  ) {
    this.clock = world.clock;
    this.lagMs = world.dice.pick([0, 0, 0, 30, 100]);
  }

  command(command: Command): Promise<unknown> {
    const { dice, scenario, strays } = this.world;
    const run = () => {
      this.world.trace?.(this.name, command.name, command.args);
      const reply = command.run();
      // A stray does the most harm just after a write.
      if (command.name === 'guards.end') {
        for (const arrive of strays) if (dice.chance(0.5)) this.clock.after(0, arrive);
      }
      return reply;
    };
    const stray = (ms: number) => {
      const arrive = () => void (strays.delete(arrive) && run());
      strays.add(arrive);
      this.clock.after(ms, arrive);
    };
    return new Promise((resolve) => {
      const timeOut = () => void this.process.after(TIMEOUT_MS, () => resolve(outage()));
      if (this.clock.now() < this.partitionedUntil) return timeOut();
      if (command.name === 'bus.listen') {
        this.cutSubscription = () => command.args[1].lost();
      } else if (this.suffers('loss')) {
        if (dice.chance(0.5)) this.clock.after(dice.delay(scenario.wireMs), run);
        return timeOut();
      } else if (this.suffers('lateness')) {
        stray(dice.between(TIMEOUT_MS, LATEST_MS));
        return timeOut();
      } else if (this.suffers('duplication', 5)) {
        stray(dice.between(0, LATEST_MS));
      }
      this.clock.after(dice.delay(scenario.wireMs), () => {
        const reply = run();
        this.process.after(dice.delay(scenario.wireMs), () => resolve(reply));
      });
    });
  }

  message(message: Message): void {
    const { dice, scenario } = this.world;
    const now = this.clock.now();
    if (message.name !== 'lost' && (now < this.partitionedUntil || this.suffers('loss'))) return;
    for (let copies = this.suffers('duplication') ? 2 : 1; copies > 0; copies--) {
      const arrival = now + this.lagMs + dice.delay(2 * scenario.wireMs);
      this.lastDelivery = Math.max(this.lastDelivery, this.silentUntil, arrival);
      this.inbox.push(message);
      this.process.after(this.lastDelivery - now, () => this.deliverNext());
    }
  }

  private deliverNext(): void {
    const message = this.inbox.shift() as Message;
    this.world.trace?.(this.name, `hears ${message.name}`, message.args);
    message.deliver();
  }

  private suffers(fault: World['scenario']['wireFaults'][number], weight = 1): boolean {
    const { stormy, scenario, dice } = this.world;
    return stormy && scenario.wireFaults.includes(fault) && dice.chance(weight * FAULT_SHARE);
  }
}
