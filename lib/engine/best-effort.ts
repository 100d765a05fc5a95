/**
 * Sends a command whose failure needs no handling: the store has reported it, and what the
 * command would have ended or extended has a deadline of its own.
 */
export function bestEffort(command: Promise<unknown>): Promise<void> {
  return command.then(ignore, ignore);
}

function ignore(): void {
  // Nothing depends on the outcome.
}
