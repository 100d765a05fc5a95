#!/usr/bin/env node
import { run } from './run.js';

// A reader such as `head` closes the pipe once it has enough, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') process.exitCode = 1;
});

void run(process.argv.slice(2), process).then((code) => (process.exitCode ??= code));
