import { CacheService } from 'nestjs-breakwater';
import { startApp } from './app.js';
import type { FixtureContext } from './index.js';

export default async function ({ greeting }: { greeting: string }, { gate }: FixtureContext) {
  const app = await startApp({});
  return {
    greet: (name: string) =>
      app.get(CacheService).getOrLoad('greeting', name, async () => {
        await gate('loading', name);
        return `${greeting}, ${name}`;
      }),
    fail: () => Promise.reject(new RangeError('No')),
    close: () => app.close(),
  };
}
