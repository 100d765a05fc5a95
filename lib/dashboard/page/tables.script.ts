import { NO_KEY } from '../../observe/key-text.js';

/** The browser's code for the tables. */
export const TABLES = `
const HOT_KEYS_SHOWN = 6;
const NO_KEY = ${JSON.stringify(NO_KEY)};

function drawTable(id, rows, whenEmpty, columns) {
  const table = $(id + ' table');
  const cellOf = (value) =>
    typeof value === 'number'
      ? element('td', { className: value === 0 ? 'zero' : '' }, count(value))
      : element('td', {}, value);
  const head = Object.keys(columns).map((title) => element('th', { scope: 'col' }, title));
  const body = rows.map((row) => Object.values(columns).map((valueOf) => cellOf(valueOf(row))));
  const lines = rows.length > 0 ? [head, ...body] : [[element('td', { className: 'empty' }, whenEmpty)]];
  const focused = table.contains(document.activeElement) && document.activeElement.title;
  table.replaceChildren(...lines.map((cells) => element('tr', {}, ...cells)));
  [...table.querySelectorAll('button')].find(({ title }) => title === focused)?.focus({ preventScroll: true });
}

function meter(share, text) {
  const bar = element('i', {});
  bar.style.setProperty('--share', percent(share));
  return element('span', { className: 'meter' }, text, bar);
}

const flagged = (tone, n) => (n > 0 ? badge(tone, count(n)) : 0);

function keyButton({ name, key }) {
  const properties = { title: 'Explain ' + name + ' ' + key, onclick: () => inspect(name, key) };
  return element('button', properties, key === NO_KEY ? '(no key)' : key);
}

function stateOf({ silent, breaker, pendingInvalidations }) {
  if (silent) return badge('bad', 'silent');
  if (breaker === 'open') return badge('bad', 'breaker open');
  return pendingInvalidations > 0 ? badge('warn', 'retrying writes') : badge('good', 'healthy');
}

function drawTables(fleet) {
  const caches = Object.entries(fleet.caches)
    .map(([name, stats]) => ({ name, ...stats }))
    .sort((a, b) => b.reads - a.reads);
  drawTable('#caches', caches, 'No cache has been used yet.', {
    Cache: (c) => element('strong', {}, c.name),
    Reads: (c) => c.reads,
    'Hit ratio': (c) => (c.reads > 0 ? meter(c.hitRatio, percent(c.hitRatio)) : '–'),
    Memory: (c) => c.memoryHits,
    Store: (c) => c.storeHits,
    Stale: (c) => c.staleHits,
    Merged: (c) => c.merged,
    Rejected: (c) => c.rejected,
    Fenced: (c) => c.fenced,
    Loads: (c) => c.loads,
    'Load p95': (c) => (c.loadTime.count > 0 ? time(c.loadTime.p95Ms) : '–'),
    'Failed loads': (c) => flagged('warn', c.failedLoads),
    'Failed audits': (c) => flagged('bad', c.failedAudits),
  });

  const hot = caches
    .flatMap(({ name, hotKeys }) => hotKeys.map((each) => ({ name, ...each })))
    .sort((a, b) => b.reads - a.reads)
    .slice(0, HOT_KEYS_SHOWN);
  drawTable('#hot-keys', hot, 'No key is read often.', {
    Cache: (h) => h.name,
    Key: keyButton,
    Reads: (h) => h.reads,
  });

  const { total, instances } = fleet;
  const within = (name) => caches.filter((c) => c[name] > 0).map((c) => c.name).join(', ');
  const row = (title, name, tone) => ({ title, n: flagged(tone, total[name]), where: within(name) });
  const owed = instances.reduce((sum, each) => sum + each.pendingInvalidations, 0);
  const queue = [
    row('Reload jobs', 'queueDepth', 'first'),
    row('Reloads given up', 'deadLetters', 'bad'),
    row('Loads running', 'originRunning', 'first'),
    row('Loads waiting', 'originQueued', 'warn'),
    { title: 'Invalidations to retry', n: flagged('bad', owed), where: '' },
  ];
  drawTable('#queue', queue, '', { Work: (q) => q.title, Caches: (q) => q.where, Now: (q) => q.n });

  drawTable('#instances', instances, 'No instance has reported.', {
    Instance: (i) => element('span', {}, element('strong', {}, i.host), ' ', element('small', {}, 'pid ' + i.pid)),
    State: stateOf,
    Up: (i) => time(i.uptimeMs),
    Reads: (i) => i.total.reads,
    'Hit ratio': (i) => (i.total.reads > 0 ? percent(i.total.hitRatio) : '–'),
    Writes: (i) => i.writes,
    'In memory': (i) => count(i.memory.entries) + ' in ' + size(i.memory.bytes),
    'Lock wait p95': ({ locks }) => (locks.waitTime.count > 0 ? time(locks.waitTime.p95Ms) : '–'),
    'Change lag': (i) => (i.cdcLagMs === undefined ? '–' : time(i.cdcLagMs)),
  });
}
`;
