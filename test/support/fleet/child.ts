import { type Fixture, type FixtureContext, type Report, type Request, START } from './protocol.js';

const send = (report: Report) => void (process.connected && process.send!(report));

const gates = new Map<string, { opened: Promise<void>; open: () => void }>();

function gateOf(name: string) {
  if (!gates.has(name)) {
    let open!: () => void;
    const opened = new Promise<void>((resolve) => (open = resolve));
    gates.set(name, { opened, open });
  }
  return gates.get(name)!;
}

const context: FixtureContext = {
  emit: (event, data) => send({ event, data }),
  gate(event, data) {
    send({ event, data });
    return gateOf(event).opened;
  },
};

let commands: Record<string, (...args: any[]) => unknown> = {
  async [START](url: string, options: unknown) {
    const { default: fixture } = (await import(url)) as { default: Fixture };
    commands = await fixture(options, context);
  },
};

process.on('message', async (request: Request) => {
  if ('open' in request) return gateOf(request.open).open();
  if ('stop' in request) {
    await commands.close?.();
    // The process must now end by itself: a handle that was left open keeps it alive.
    return process.disconnect();
  }
  const { id, command, args } = request;
  try {
    send({ id, value: await commands[command]!(...args) });
  } catch (error) {
    const { name, message, stack } = error instanceof Error ? error : new Error(String(error));
    send({ id, error: { name, message, stack } });
  }
});
