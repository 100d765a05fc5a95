import { OURS, type Result } from '../result.js';
import { rounded } from './tables.js';

const WIDTH = 820;
const LEFT = 250;
const LONGEST_BAR = 300;
const ROW_HEIGHT = 44;
const TOP = 44;

const escape = (text: string): string => text.replace(/[<>&]/g, (c) => `&#${c.charCodeAt(0)};`);

function bar(y: number, share: number, colour: string, label: string): string {
  const width = Math.max(1, Math.round(share * LONGEST_BAR));
  return (
    `<rect x="${LEFT}" y="${y}" width="${width}" height="15" rx="2" fill="${colour}"/>` +
    `<text x="${LEFT + width + 6}" y="${y + 12}" font-size="12">${escape(label)}</text>`
  );
}

/** Ours above the fastest peer, each pair of bars on a scale of its own. */
export function chart(results: Result[]): string {
  const pairs = results.flatMap(({ row, ours, others, figure }, i) =>
    others.slice(0, 1).flatMap(([label, peer]) => {
      const y = TOP + i * ROW_HEIGHT;
      const longest = Math.max(ours.score, peer.score);
      return [
        `<text x="${LEFT - 10}" y="${y + 20}" text-anchor="end">${escape(row.title)}</text>`,
        bar(
          y,
          ours.score / longest,
          '#0b6bcb',
          `${OURS} ${rounded(ours.score)} (${rounded(figure)}×)`,
        ),
        bar(y + 17, peer.score / longest, '#aab2bb', `${label} ${rounded(peer.score)}`),
      ];
    }),
  );
  const title = 'Calls a second, beside the fastest peer';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${TOP + results.length * ROW_HEIGHT}" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="${LEFT}" y="26" font-size="15" font-weight="bold">${title}</text>`,
    ...pairs,
    '</svg>\n',
  ].join('\n');
}
