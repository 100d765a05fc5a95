/** The browser's helpers: elements, figures and requests. */
export const DOM = `
const $ = (selector) => document.querySelector(selector);

// A child that is a string becomes a text node, whatever it holds.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const badge = (tone, text) => element('span', { className: 'badge ' + tone }, text);

const count = (n) => Math.round(n).toLocaleString('en-US');
const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 }).format;
const percent = (share) => (100 * share).toFixed(1) + '%';

function inUnits(n, units) {
  const [unit, factor] = Object.entries(units).findLast(([, factor]) => n >= factor || factor === 1);
  return Number((n / factor).toPrecision(3)) + ' ' + unit;
}
const time = (ms) => inUnits(ms, { ms: 1, s: 1e3, min: 6e4, h: 36e5, d: 864e5 });
const size = (bytes) => inUnits(bytes, { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 });

async function request(route, body) {
  const url = location.origin + location.pathname.replace(/[/]*$/, '/') + route;
  const post = body && {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify(body),
  };
  const response = await fetch(url, { ...post, signal: AbortSignal.timeout(30_000) }).catch(() => {
    throw new Error('The app does not answer');
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => null);
  throw new Error(problem?.message ?? 'The app answered with status ' + response.status);
}
`;
