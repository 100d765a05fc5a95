import { sleep } from '../../../lib/clock.js';
import type { Verdict } from '../checker.js';
import { App } from './app.js';
import { Client } from './client.js';
import { type EventKind, LEASES, type Scenario } from './scenario.js';
import { detachReplica, evict } from './store-faults.js';
import { type Sabotage, type Trace, World } from './world.js';

const STORM_MS = 1200;
const MEAN_GAP_MS = { read: 20, warm: 300 };
/** The share of writes that get a fault of their own, about when they begin. */
const AMBUSHED_SHARE = 0.3;
/** Longer than any call can take once the faults are over. */
const PATIENCE_MS = 30_000;

const OUTCOMES = [
  ...['memoryHits', 'storeHits', 'staleHits', 'misses'],
  ...['merged', 'fenced', 'unavailable', 'rejected'],
] as const;

type Act = (app: App, client: Client) => void;

/** How one run went. */
export interface Report extends Verdict {
  scenario: Scenario;
  problems: string[];
  /** How the cache answered the reads, nested ones included. */
  outcomes: Record<(typeof OUTCOMES)[number], number>;
  events: number;
}

/** Runs the history of one seed. It depends on nothing else, so runs must not overlap. */
export async function simulate(seed: number, sabotage: Sabotage = {}, trace?: Trace) {
  const timed: Trace | undefined =
    trace && ((who, what, detail) => trace(`${world.clock.now().toFixed(2)} ${who}`, what, detail));
  const world: World = new World(seed, sabotage, timed);
  const { random } = Math;
  Math.random = world.dice.next;
  try {
    return await new Simulation(world).run();
  } catch (cause) {
    throw new Error(`Seed ${seed} did not finish. ${replay(seed)}`, { cause });
  } finally {
    Math.random = random;
  }
}

/** What went wrong in a run, if anything did, and how to see it again. */
export function complaint(seed: number, { examples, problems }: Report): string | undefined {
  const fault = examples[0] ? `a stale read, ${JSON.stringify(examples[0])}` : problems[0];
  return fault && `Seed ${seed}: ${fault}\n${replay(seed)}`;
}

function replay(seed: number): string {
  return `Replay it with: npx tsx test/faults/simulation/main.ts --seed ${seed}`;
}

/** A storm of calls and faults, then calm, a last look at every row, and shutdown. */
class Simulation {
  private readonly clients = new Map<App, Client>();
  private readonly calls = new Map<Promise<unknown>, App>();
  private launched = 0;
  private events = 0;

  constructor(private readonly world: World) {}

  async run(): Promise<Report> {
    const { clock, scenario, checker, problems } = this.world;
    for (let i = 0; i < scenario.instances; i++) this.launch();
    await this.storm();
    await this.calm();
    const verdict = checker.judge();
    const outcomes = this.outcomes();
    await this.shutDown();
    if (clock.pending > 0) problems.push(`${clock.pending} timers outlive the shutdown`);
    return { ...verdict, scenario, problems, outcomes, events: this.events };
  }

  private outcomes(): Report['outcomes'] {
    const caches = [...this.clients.keys()].flatMap(({ instance }) =>
      ['row', 'page'].map((name) => instance.counters(name)),
    );
    const sums = OUTCOMES.map((name) => [name, caches.reduce((sum, each) => sum + each[name], 0)]);
    return Object.fromEntries(sums);
  }

  private async storm(): Promise<void> {
    const { clock, dice, scenario } = this.world;
    const { ids, reads, writes, events, warms, writeGapMs, eventGapMs } = scenario;
    this.repeat(MEAN_GAP_MS.read, (app, client) =>
      this.track(app, client.read(dice.pick(reads), dice.pick(ids))),
    );
    const fault = (app: App) => this.inject(dice.pick(events), app);
    this.repeat(writeGapMs, () => {
      if (dice.chance(AMBUSHED_SHARE)) this.soon(dice.delay(300), fault);
      this.soon(dice.between(0, 20), (app, client) => {
        const id = dice.pick(ids);
        const write = client.write(dice.pick(writes), id);
        this.track(
          app,
          write.then(() => this.probe(id)),
        );
      });
    });
    if (warms) this.repeat(MEAN_GAP_MS.warm, (app, client) => this.track(app, client.warm()));
    this.repeat(eventGapMs, fault);
    await clock.advance(STORM_MS);
    this.world.stormy = false;
  }

  private async calm(): Promise<void> {
    const { clock, checker, scenario, apps } = this.world;
    await this.finishCalls();
    if ([...this.clients.keys()].some(({ crashed }) => crashed)) {
      // Fences run out, and intents are taken over, at the second attempt if a fault hit the first.
      await clock.advance(LEASES.fence + (scenario.writes.includes('resultKey') ? 6000 : 0));
      for (const { id, version } of [...this.clients.values()].flatMap(({ orphans }) => orphans)) {
        checker.write({ key: id, version, returnedAt: clock.now() });
      }
    }
    await clock.advance(1);
    for (const app of apps) {
      const client = this.clients.get(app) as Client;
      for (const id of scenario.ids) {
        for (const kind of scenario.reads) this.track(app, client.read(kind, id));
      }
    }
    await this.finishCalls();
  }

  /** The dead are woken, cut off from the store, so that nothing of theirs stays in memory. */
  private async shutDown(): Promise<void> {
    const { clock } = this.world;
    const everyone = [...this.clients.keys()];
    this.world.apps.clear();
    for (const app of everyone) app.process.resume();
    await clock.run(Promise.all(this.calls.keys()));
    await clock.run(Promise.all(everyone.map(({ instance }) => instance.stop())));
    await clock.advance(PATIENCE_MS);
  }

  private async finishCalls(): Promise<void> {
    const { clock } = this.world;
    const live = () => [...this.calls].filter(([, app]) => !app.crashed).map(([call]) => call);
    while (live().length > 0) await clock.run(Promise.all(live()), PATIENCE_MS);
  }

  /** Acts at random moments of the storm. */
  private repeat(meanMs: number, act: Act): void {
    const { dice } = this.world;
    for (let at = 0; (at -= meanMs * Math.log(1 - dice.next())) < STORM_MS;) this.soon(at, act);
  }

  /** Acts on some instance that is awake, unless the storm is over by then. */
  private soon(ms: number, act: Act): void {
    const { clock, dice } = this.world;
    clock.after(ms, () => {
      const awake = this.awake();
      if (!this.world.stormy || awake.length === 0) return;
      const app = dice.pick(awake);
      act(app, this.clients.get(app) as Client);
    });
  }

  /** Reads a row everywhere just after its write has returned, when a stale read is likeliest. */
  private async probe(id: number): Promise<void> {
    const { clock, dice, scenario } = this.world;
    await sleep(clock, 0.001);
    for (const app of this.awake()) {
      this.track(app, (this.clients.get(app) as Client).read(dice.pick(scenario.reads), id));
    }
  }

  private awake(): App[] {
    return [...this.world.apps].filter(({ process }) => !process.paused);
  }

  private track(app: App, call: Promise<unknown>): void {
    this.calls.set(call, app);
    void call.finally(() => this.calls.delete(call));
  }

  private launch(): void {
    const { world } = this;
    const app = new App(world, `app${++this.launched}`);
    this.clients.set(app, new Client(world, app));
    world.sabotage.app?.(app, world);
    this.track(
      app,
      app.instance.start().then(() => world.apps.add(app)),
    );
  }

  private inject(event: EventKind, app: App): void {
    const { world } = this;
    const { clock, dice, apps } = world;
    const { link } = app.instance;
    const lengthMs = dice.between(0, dice.pick([1, 1, 3, 10]) * LEASES.membership);
    const replace = () => {
      apps.delete(app);
      this.launch();
    };
    const faults: Record<EventKind, () => unknown> = {
      eviction: () => evict(world, dice.pick([0.1, 0.4])),
      flush: () => evict(world, 1),
      failover: () =>
        this.track(app, sleep(clock, dice.between(0, 300)).then(detachReplica(world))),
      partition: () => (link.partitionedUntil = clock.now() + lengthMs),
      silence: () => (link.silentUntil = clock.now() + lengthMs),
      reconnect: () => link.cutSubscription(),
      pause: () => {
        app.process.pause();
        this.track(
          app,
          sleep(clock, lengthMs).then(() => app.process.resume()),
        );
      },
      crash: () => {
        app.crashed = true;
        app.process.pause();
        link.partitionedUntil = Infinity;
        replace();
      },
      restart: () => {
        const own = [...this.calls].filter(([, owner]) => owner === app).map(([call]) => call);
        this.track(
          app,
          Promise.all(own).then(() => app.instance.stop()),
        );
        replace();
      },
    };
    this.events++;
    world.trace?.(app.name, `FAULT ${event}`, lengthMs);
    faults[event]();
  }
}
