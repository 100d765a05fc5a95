import { createHash } from 'node:crypto';
import { CHARTS } from './charts.script.js';
import { DOM } from './dom.script.js';
import { INSPECTOR } from './inspector.script.js';
import { LIVE } from './live.script.js';
import { MARKUP } from './markup.js';
import { STYLE } from './style.js';
import { TABLES } from './tables.script.js';

// The parts are strings, not files, so that they survive any bundler that the app is built with.
const SCRIPT = [DOM, CHARTS, TABLES, INSPECTOR, LIVE].join('');

const sourceOf = (text: string): string =>
  `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** Lets the page run its own script and style, and call its own origin. No text can become markup. */
export const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  `script-src ${sourceOf(SCRIPT)}`,
  `style-src ${sourceOf(STYLE)}`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

/** The whole page. It is the same for every app, and fetches its figures. */
export const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Breakwater</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
</head>
<body>${MARKUP}<script type="module">${SCRIPT}</script></body>
</html>
`;
