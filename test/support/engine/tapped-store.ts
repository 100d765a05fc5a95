import type { BusListener } from '../../../lib/store/bus.js';
import type { Store } from '../../../lib/store/store.js';

const PARTS = [
  ...['entries', 'guards', 'bus', 'filters', 'jobs'],
  ...['locks', 'counters', 'rates', 'checkpoints'],
] as const;

type Part = (typeof PARTS)[number];

/** An operation of the store, such as `guards.begin`. */
export type CommandName = { [P in Part]: `${P}.${keyof Store[P] & string}` }[Part];

/** One use of the store, which has not happened yet. */
export interface Command {
  name: CommandName;
  args: any[];
  /** Makes it happen. It may be called late, twice or never. */
  run(): Promise<any>;
}

/** A message from the bus, which has not been delivered yet. */
export interface Message {
  name: keyof BusListener;
  args: any[];
  deliver(): void;
}

/** Stands between one instance and the store. */
export interface Tap {
  command(command: Command): Promise<unknown>;
  message(message: Message): void;
}

/** `store`, with every command and message going through `tap`. */
export function tappedStore(store: Store, tap: Tap): Store {
  const tapped = (part: Part) =>
    new Proxy(store[part], {
      get:
        (target: any, method: string) =>
        (...args: any[]) => {
          const name = `${part}.${method}` as CommandName;
          if (name === 'bus.listen') args[1] = tappedListener(args[1], tap);
          return tap.command({ name, args, run: () => target[method](...args) });
        },
    });
  return {
    ...(Object.fromEntries(PARTS.map((part) => [part, tapped(part)])) as Pick<Store, Part>),
    telemetry: store.telemetry,
    available: true,
    now: () => store.now(),
    open: () => store.open(),
    close: () => store.close(),
  };
}

function tappedListener(listener: BusListener, tap: Tap): BusListener {
  return new Proxy(listener, {
    get:
      (target: any, name: keyof BusListener) =>
      (...args: any[]) =>
        tap.message({ name, args, deliver: () => target[name](...args) }),
  });
}
