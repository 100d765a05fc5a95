import { STEP_MS, STEPS } from '../../observe/history.js';

/** The browser's code for the three charts. */
export const CHARTS = `
const WINDOW_MS = ${STEPS * STEP_MS};
const STEP_MS = ${STEP_MS};
const PLOT = { left: 48, right: 398, top: 8, bottom: 130 };

function shape(tag, attributes, text = '') {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return power * [1, 2, 3, 4, 6, 8, 10].find((factor) => factor * power >= n);
}

// A step with no value breaks the line, since no reads is not the same as no hits.
function runsOf(activity, valueOf) {
  const runs = [];
  let previous = Infinity;
  for (const step of activity) {
    const value = valueOf(step);
    if (!Number.isFinite(value)) continue;
    if (previous - step.agoMs > 1.5 * STEP_MS) runs.push([]);
    runs.at(-1).push({ agoMs: step.agoMs, value });
    previous = step.agoMs;
  }
  return runs;
}

function drawChart(id, activity, { series, label, ceiling, figure, caption }) {
  const lines = series.map((valueOf) => runsOf(activity, valueOf));
  const most = ceiling ?? roundUp(Math.max(1, ...lines.flat(2).map(({ value }) => value)));
  const { left, right, top, bottom } = PLOT;
  const x = (agoMs) => right - (agoMs / WINDOW_MS) * (right - left);
  const y = (value) => bottom - (value / most) * (bottom - top);

  const grid = [0, most / 2, most].flatMap((value) => [
    shape('line', { x1: left, x2: right, y1: y(value), y2: y(value) }),
    shape('text', { x: left - 6, y: y(value) + 4, 'text-anchor': 'end' }, label(value)),
  ]);
  const ticks = ['start', 'middle', 'end'].map((anchor, i) => {
    const agoMs = WINDOW_MS * (1 - i / 2);
    const text = agoMs === 0 ? 'now' : time(agoMs) + ' ago';
    return shape('text', { x: x(agoMs), y: bottom + 17, 'text-anchor': anchor }, text);
  });
  const paths = lines.flatMap((runs, i) =>
    runs.flatMap((run) => {
      const tone = ['first', 'second'][i];
      const d = 'M' + run.map(({ agoMs, value }) => x(agoMs) + ' ' + y(value)).join('L');
      return [
        shape('path', { class: 'area ' + tone, d: d + 'V' + bottom + 'H' + x(run[0].agoMs) }),
        // The last stroke has no length, and makes a lone point a dot.
        shape('path', { class: 'line ' + tone, d: d + 'h0' }),
      ];
    }),
  );
  $(id + ' svg').replaceChildren(...grid, ...ticks, ...paths);
  $(id + ' .figure strong').textContent = figure;
  $(id + ' .figure span').textContent = caption;
}

function drawCharts({ activity }) {
  const recent = activity.filter(({ agoMs }) => agoMs < 5 * STEP_MS);
  const mean = (name) => recent.reduce((sum, step) => sum + step[name], 0) / (recent.length || 1);
  const [reads, loads] = [mean('reads'), mean('loads')];
  const loadTime = recent.findLast((step) => step.loadTime.count > 0)?.loadTime;
  const percentile = (name) => (step) => (step.loadTime.count > 0 ? step.loadTime[name] : NaN);

  drawChart('#hit-ratio', activity, {
    series: [(step) => step.hits / step.reads, (step) => step.memoryHits / step.reads],
    label: (share) => 100 * share + '%',
    ceiling: 1,
    figure: reads ? percent(mean('hits') / reads) : '–',
    caption: reads ? percent(mean('memoryHits') / reads) + ' from memory' : 'no recent reads',
  });
  drawChart('#latency', activity, {
    series: [percentile('p50Ms'), percentile('p95Ms')],
    label: time,
    figure: loadTime ? time(loadTime.p50Ms) : '–',
    caption: loadTime ? 'p95 ' + time(loadTime.p95Ms) : 'no recent loads',
  });
  drawChart('#origin', activity, {
    series: [(step) => step.reads, (step) => step.loads],
    label: (rate) => compact(rate) + '/s',
    figure: compact(loads) + '/s',
    caption: 'for ' + compact(reads) + ' reads a second',
  });
}
`;
