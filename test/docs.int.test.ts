import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, it } from 'vitest';

const ROOT = join(import.meta.dirname, '..');

/** The TypeScript blocks of a page, each padded so that its lines keep the page's numbers. */
function examplesIn(page: string, markdown: string) {
  const blocks = markdown.matchAll(/^ *```(?:ts|typescript)\b.*\n([^]*?)^ *```/gm);
  return [...blocks].map(({ 1: code, index }): [string, string] => {
    const line = markdown.slice(0, index).split('\n').length;
    return [join(ROOT, `${page}.${line}.ts`), `${'\n'.repeat(line)}${code}export {};\n`];
  });
}

function compile(examples: Map<string, string>) {
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile);
  const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, ROOT);
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => examples.get(file) ?? ts.sys.readFile(file);
  const ambient = fileNames.filter((file) => file.endsWith('.d.ts'));
  const program = ts.createProgram([...examples.keys(), ...ambient], options, host);
  return [...examples.keys()]
    .flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file)))
    .map((diagnostic) =>
      ts
        .formatDiagnostic(diagnostic, host)
        .replace(/\.\d+\.ts\(/, '(')
        .trim(),
    );
}

it('compiles every TypeScript block of the README and the docs', { timeout: 180_000 }, () => {
  const docs = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' });
  const pages = ['README.md', ...docs.map((name) => join('docs', name))];
  const examples = pages
    .filter((page) => page.endsWith('.md'))
    .flatMap((page) => examplesIn(page, readFileSync(join(ROOT, page), 'utf8')));
  expect(examples).not.toEqual([]);
  expect(compile(new Map(examples))).toEqual([]);
});

it('reports a wrong block by its page and line, and keeps blocks apart', () => {
  const markdown = ['```ts', 'const a = 1;', '```', '', '```ts', 'a;', '```'].join('\n');
  expect(compile(new Map(examplesIn('page.md', markdown)))).toEqual([
    expect.stringContaining("page.md(6,1): error TS2304: Cannot find name 'a'"),
  ]);
});
