import path from 'node:path';

/** The folders and root files of lib/, top layer first. Imports point down this list, never up. */
const LAYERS = [
  ['index'],
  [
    'cdc',
    'cli',
    'testing',
    'terminus',
    'prometheus',
    'opentelemetry',
    'transactional',
    'dashboard',
  ],
  ['nest'],
  ['observe'],
  ['hot', 'bloom', 'lock', 'queue', 'batch', 'counter', 'warm'],
  ['engine'],
  ['store'],
  ['codec'],
  ['errors', 'busy-map', 'bytes', 'duration', 'clock', 'message-of'],
];

const LIB = path.join(import.meta.dirname, '..', 'lib');

const partOf = (file) =>
  path
    .relative(LIB, file)
    .split(path.sep)[0]
    .replace(/(\.d)?\.[jt]s$/, '');
const depthOf = (part) => LAYERS.findIndex((layer) => layer.includes(part));

/** The part of lib/ that an import needs, or undefined for a package that any layer may use. */
function partImported(importer, specifier) {
  if (specifier.startsWith('.')) return partOf(path.resolve(path.dirname(importer), specifier));
  // The errors extend Nest's HTTP exceptions, so that a route answers with their status.
  if (specifier === '@nestjs/common' && partOf(importer) === 'errors') return undefined;
  if (specifier.startsWith('@nestjs/')) return 'nest';
  return specifier.startsWith('nestjs-breakwater') ? 'index' : undefined;
}

/** An ESLint rule that holds the imports in lib/ to the order of its layers. */
export const layers = {
  meta: {
    type: 'problem',
    messages: {
      upward: "'{{part}}' may not import '{{specifier}}', which is above it or outside lib/.",
      unplaced: "'{{part}}' has no layer: add it to scripts/eslint-layers.js.",
    },
  },
  create(context) {
    const part = partOf(context.filename);
    const depth = depthOf(part);
    if (depth === -1) {
      return { Program: (node) => context.report({ node, messageId: 'unplaced', data: { part } }) };
    }
    return {
      'ImportDeclaration, ImportExpression, TSImportType, ExportNamedDeclaration, ExportAllDeclaration'(
        node,
      ) {
        const specifier = node.source?.value;
        if (typeof specifier !== 'string') return;
        const imported = partImported(context.filename, specifier);
        if (imported !== undefined && depthOf(imported) < depth) {
          context.report({ node, messageId: 'upward', data: { part, specifier } });
        }
      },
    };
  },
};
