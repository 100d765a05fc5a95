// Installs the locked packages of each folder given, unless they are there already.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { ROOT, run } from './run.js';

const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

function isInstalled(folder) {
  const { packages } = readJson(path.join(folder, 'package-lock.json'));
  return Object.entries(packages).every(([location, { version, optional }]) => {
    if (location === '' || optional) return true;
    const manifest = path.join(folder, location, 'package.json');
    return existsSync(manifest) && readJson(manifest).version.replace(/^v/, '') === version;
  });
}

for (const name of process.argv.slice(2)) {
  const folder = path.join(ROOT, name);
  if (isInstalled(folder)) continue;
  const install = ['install', '--no-save', '--include=dev', '--ignore-scripts', '--loglevel=error'];
  run(process.execPath, [process.env.npm_execpath, ...install], folder);
}
