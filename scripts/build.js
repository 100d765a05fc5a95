import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ROOT, run } from './run.js';

const dist = path.join(ROOT, 'dist');
const tsc = path.join(ROOT, 'node_modules/typescript/bin/tsc');

rmSync(dist, { recursive: true, force: true });
run(process.execPath, [tsc, '-p', 'tsconfig.esm.json']);
run(process.execPath, [tsc, '-p', 'tsconfig.cjs.json']);
writeFileSync(path.join(dist, 'cjs/package.json'), '{ "type": "commonjs" }\n');
