import { readFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { sum } from '../timing.js';

/** The functions in which a CPU profile spent most of its own time. */
export function hottestFunctions(file: string): string {
  const { nodes } = JSON.parse(readFileSync(file, 'utf8')) as Profiler.Profile;
  const ticks = new Map<string, number>();
  for (const { callFrame, hitCount = 0 } of nodes) {
    const place =
      callFrame.url &&
      `${callFrame.url.split('/').slice(-3).join('/')}:${callFrame.lineNumber + 1}`;
    const name = `${callFrame.functionName || '(anonymous)'} ${place}`;
    ticks.set(name, (ticks.get(name) ?? 0) + hitCount);
  }
  const total = sum([...ticks.values()]);
  return [...ticks]
    .sort(([, a], [, b]) => b - a)
    .slice(0, 20)
    .map(([name, count]) => `${((count * 100) / total).toFixed(1).padStart(5)}%  ${name}`)
    .join('\n');
}
