// The process of one subject. An error ends it, and the benchmark then reports the row as failed.
import { writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import type { OpenSubject, Setup, Surroundings } from '../subjects/subject.js';
import { Origin } from './origin.js';
import { Tasks } from './tasks.js';

export type Launch = Omit<Surroundings, 'origin'> & { setup: Setup };

export type Request =
  | { task: keyof Tasks; args: unknown[] }
  | { task: 'startProfile' }
  | { task: 'saveProfile'; file: string };

const { setup, ...servers } = JSON.parse(process.argv[2] ?? '') as Launch;
const origin = new Origin(setup);
const { open } = (await import(`../subjects/${setup.subject}.js`)) as { open: OpenSubject };
const tasks = new Tasks(await open(setup, { ...servers, origin }), origin);
const inspector = new Session();

async function perform(request: Request): Promise<unknown> {
  switch (request.task) {
    case 'startProfile':
      inspector.connect();
      await inspector.post('Profiler.enable');
      return inspector.post('Profiler.start');
    case 'saveProfile':
      writeFileSync(request.file, JSON.stringify((await inspector.post('Profiler.stop')).profile));
      return undefined;
    default:
      return (tasks[request.task] as (...args: unknown[]) => unknown).apply(tasks, request.args);
  }
}

process.on('message', (request: Request) => {
  void perform(request).then((result) => process.send?.({ result }));
});
process.on('disconnect', () => process.exit());
process.send?.({ result: 'ready' });
