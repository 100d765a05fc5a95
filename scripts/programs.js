import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';

/** Newest first, the `bin` of each folder in `parent` whose name matches. */
function versionedBins(parent, pattern) {
  if (!existsSync(parent)) return [];
  return readdirSync(parent)
    .filter((name) => pattern.test(name))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((name) => path.join(parent, name, 'bin'));
}

/**
 * Finds a program on the PATH, or where Debian and Homebrew keep it off the PATH.
 * @param {string} name
 * @returns {string | undefined}
 */
export function findProgram(name) {
  const folders = [
    ...(process.env.PATH ?? '').split(path.delimiter),
    '/usr/sbin',
    '/Applications/Chromium.app/Contents/MacOS',
    ...versionedBins('/usr/lib/postgresql', /^\d/),
    ...versionedBins('/opt/homebrew/opt', /^postgresql/),
    ...versionedBins('/usr/local/opt', /^postgresql/),
  ];
  return folders.map((folder) => path.resolve(folder, name)).find(existsSync);
}
