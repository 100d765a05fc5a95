import type { App } from './app.js';
import type { Sabotage } from './world.js';

/** Replaces a method of one object, private or not. `instead` gets the original first. */
function replace(target: any, method: string, instead: (real: any, ...args: any[]) => unknown) {
  const real = target[method].bind(target);
  target[method] = (...args: unknown[]) => instead(real, ...args);
}

const engineOf = (app: App): any => app.instance.runtime.engine;

/** The protocol with one rule taken away, under its number in `docs/consistency.md` or its feature. */
export const SABOTAGES: Record<string, Sabotage> = {
  '1: a fence falls before the acknowledgements': {
    theme: 'nesting',
    app(app) {
      const { membership, writes } = engineOf(app);
      const waits: Promise<void>[] = [];
      replace(membership.acknowledgements, 'of', async (of, publication) => {
        waits.push(of(publication));
      });
      // The write itself still waits for them.
      for (const method of ['write', 'invalidate']) {
        replace(writes, method, (real, ...args) => real(...args).finally(() => Promise.all(waits)));
      }
    },
  },

  '3: writers do not wait out the members of a lost epoch': {
    theme: 'amnesia',
    app(app) {
      replace(engineOf(app).membership.acknowledgements, 'of', (of, publication) =>
        of({ ...publication, unknownMs: 0 }),
      );
    },
  },

  '3: a new epoch does not empty memory': {
    theme: 'amnesia',
    app(app) {
      const { membership } = engineOf(app);
      replace(membership, 'restartAt', (restartAt, position) => {
        const { epoch } = membership.applied;
        if (epoch && position.epoch && epoch !== position.epoch) membership.applied = position;
        else restartAt(position);
      });
    },
  },

  '4: a renewal counts while the member is behind': {
    theme: 'deafness',
    app(app) {
      const { membership } = engineOf(app);
      replace(membership, 'countRenewal', (countRenewal) => {
        if (membership.pending) membership.pending.sequence = 0;
        countRenewal();
      });
    },
  },

  '4: a gap in the sequence does not empty memory': {
    theme: 'deafness',
    app(app) {
      const { membership } = engineOf(app);
      replace(membership, 'restartAt', (restartAt, position) => {
        if (position.epoch === membership.applied.epoch) membership.applied = position;
        else restartAt(position);
      });
    },
  },

  '5: a value that was invalidated on its way enters memory': {
    app(app) {
      const { records, watches } = engineOf(app);
      replace(records, 'keep', (keep, { call }, ...rest) =>
        keep({ call, watch: watches.watch(call.guards) }, ...rest),
      );
    },
  },

  '6: a caller joins a read that an invalidation has overtaken': {
    app(app) {
      const { reads, membership } = engineOf(app);
      replace(reads.flights, 'join', (join, call) => {
        const flight = reads.flights.flights.get(call.entry);
        return (
          join(call) ?? (flight?.watch.intact === false && membership.trusted ? flight : undefined)
        );
      });
    },
  },

  '6: a caller joins a read while the lease has lapsed': {
    theme: 'slowLoads',
    app(app) {
      engineOf(app).reads.flights.membership = { trusted: true };
    },
  },

  '6: a caller shares an unguarded load that began before it came': {
    app(app) {
      replace(engineOf(app).reads.sharing, 'unguarded', (unguarded, flight, outcome) => {
        flight.lastArrival = 0;
        return unguarded(flight, outcome);
      });
    },
  },

  '9: a command that runs twice mints the same token twice': {
    theme: 'echoes',
    app(app, { store: { keyspace } }) {
      replace(app.instance.link, 'command', (send, command) => {
        const { mint } = keyspace;
        let token: string | undefined;
        const run = () => {
          keyspace.mint = () => (token ??= mint.call(keyspace));
          const reply = command.run();
          keyspace.mint = mint;
          return reply;
        };
        return send({ ...command, run });
      });
    },
  },

  '9: a renewal recreates a lost fence': {
    theme: 'slowWrites',
    app(_app, { store }) {
      const guards: any = store.guards;
      guards.renew = async (guard: string, fence: string, fenceMs: number) =>
        guards.stand(guard, guards.liveWriters(guard), fence, fenceMs);
      // Its entry in the journal is lost with it, and would give the loss away.
      replace(store.filters, 'add', (add, ...args) => add(...args).then(() => true));
    },
  },

  '10: a promoted replica is believed': {
    theme: 'failover',
    survivors: ['value', 'token', 'version'],
  },

  'Bloom filters: a write does not add its key': {
    app(_app, { store, scenario }) {
      if (scenario.bloom && !scenario.warms) store.filters.add = async () => true;
    },
  },

  'puts: the last to end is stored, whatever its version': {
    theme: 'puts',
    app(_app, { store }) {
      const guards: any = store.guards;
      guards.weigh = (guard: string, offer: unknown) =>
        Object.assign(guards.contests.get(guard) ?? {}, { best: offer });
    },
  },

  'warm-ups: the writes that are under way at the start are overlooked': {
    theme: 'warming',
    app(_app, { store }) {
      store.filters.writing = async () => [];
    },
  },
};
