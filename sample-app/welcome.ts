import type { ShopConfig } from './config.js';

/** What start-up prints. It names the servers by kind, since their URLs can hold passwords. */
export function welcome(url: string, { redis, databaseUrl, changeCapture }: ShopConfig): string {
  const json = (body: object): string =>
    `-H 'Content-Type: application/json' -d '${JSON.stringify(body)}'`;
  const as = (user: string): string => `-H 'Authorization: Bearer ${user}'`;
  return `
The shop is listening on ${url}
  cache:    ${redis ? 'Redis' : 'the embedded store (set REDIS_URL for Redis)'}
  database: ${databaseUrl ? 'PostgreSQL' : 'PGlite, for this process only (set DATABASE_URL to share PostgreSQL between instances)'}
  changes:  ${changeCapture ? "captured from PostgreSQL's log, so plain SQL reaches the cache too" : 'only those made through the shop (set CHANGE_CAPTURE=on to follow PostgreSQL)'}

Open the dashboard on this machine, and send it traffic from another terminal:
  ${url}/breakwater
  npm run demo -- ${url}

Read a product twice, and watch the Cache-Status header turn to a hit:
  curl -i ${url}/products/1

Change it. The next read has the new name:
  curl -X PATCH ${url}/products/1 ${as('bob')} ${json({ name: 'Storm lantern' })}

Revoke bob's cached permission. The same change is then refused:
  curl -X DELETE ${url}/users/bob/permissions/products:write ${as('alice')}

More to try:
  curl -i '${url}/products?page=2&size=5'
  curl -i ${url}/me ${as('bob')}
  curl ${url}/
  curl '${url}/prices?ids=1,2,3'
  curl -X PUT ${url}/prices/1 ${as('alice')} ${json({ priceCents: 1250 })}
  curl ${url}/products/1/reservations ${json({ quantity: 2 })}
  curl -X POST ${url}/products/1/views && curl ${url}/products/1/views
`;
}
