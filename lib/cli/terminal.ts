import { performance } from 'node:perf_hooks';

const PROGRESS_EVERY_MS = 1000;

/** Where the program writes. */
export interface Streams {
  stdout: { write(text: string): unknown };
  stderr: { write(text: string): unknown };
}

/** Results go to stdout, and all else to stderr, so that a pipe gets only results. */
export class Terminal {
  private progressAt = performance.now();

  constructor(private readonly streams: Streams) {}

  print(lines: readonly string[]): void {
    this.streams.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
  }

  /** A message may quote an argument, so the user and password of any URL in it are left out. */
  warn(message: string): void {
    const text = message.replace(/:\/\/.*@/s, '://***@').replace(/\s*\n/g, ' ');
    this.streams.stderr.write(`breakwater: ${printable(text)}\n`);
  }

  /** Says how far long work has come. Work that ends within a second says nothing. */
  progress(message: string): void {
    if (performance.now() - this.progressAt < PROGRESS_EVERY_MS) return;
    this.progressAt = performance.now();
    this.warn(message);
  }
}

/** Keys come from users, and must not reach a terminal as its control codes. */
function printable(text: string): string {
  return text.replace(
    /\p{Cc}/gu,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
