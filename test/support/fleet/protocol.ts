/** What a fixture module exports by default. It runs in the instance's process. */
export type Fixture<Options = any, Commands extends object = any> = (
  options: Options,
  context: FixtureContext,
) => Commands | Promise<Commands>;

export interface FixtureContext {
  /** Sends an event, which the test gets from `instance.next(name)` or `instance.on(name)`. */
  emit(name: string, data?: unknown): void;
  /** Emits `name`, and resolves once the test has called `instance.open(name)`. */
  gate(name: string, data?: unknown): Promise<void>;
}

export type Request =
  { id: number; command: string; args: unknown[] } | { open: string } | { stop: true };

export type Report =
  | { id: number; value?: unknown; error?: { name: string; message: string; stack?: string } }
  | { event: string; data: unknown };

/** The command that builds the fixture. */
export const START = '@start';
