import { NestFactory } from '@nestjs/core';
import { AppModule } from '../../sample-app/app.module.js';
import type { Backends } from '../../sample-app/config.js';
import { Database } from '../../sample-app/database/database.js';

export type Shop = Awaited<ReturnType<typeof startShop>>;

/** Starts one instance of the sample app, and gives an HTTP client for it. */
export async function startShop(config: Backends) {
  const app = await NestFactory.create(AppModule.register(config), {
    logger: ['error'],
    abortOnError: false,
  });
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();

  const send =
    (method: string) =>
    async (path: string, { as, body }: { as?: string; body?: unknown } = {}) => {
      const response = await fetch(url + path, {
        method,
        headers: {
          ...(as && { authorization: `Bearer ${as}` }),
          ...(body !== undefined && { 'content-type': 'application/json' }),
        },
        body: JSON.stringify(body),
      });
      const text = await response.text();
      return {
        status: response.status,
        cacheStatus: response.headers.get('cache-status'),
        body: text && JSON.parse(text),
      };
    };

  return {
    url,
    get: send('GET'),
    post: send('POST'),
    put: send('PUT'),
    patch: send('PATCH'),
    delete: send('DELETE'),
    /** Goes round the cache, which shows whether a later answer came from it. */
    sql: (statement: string) => app.get(Database).orm.execute(statement),
    stop: () => app.close(),
  };
}
