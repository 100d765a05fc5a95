/** The part of GraphQL's `info` that says what was asked for. */
export interface ResolveInfo {
  fieldNodes: readonly { selectionSet?: unknown }[];
  fragments: unknown;
  variableValues: unknown;
}

export function isResolveInfo(value: unknown): value is ResolveInfo {
  return typeof value === 'object' && value !== null && 'fieldNodes' in value;
}

function textOf(nodes: unknown): string {
  return JSON.stringify(nodes, (name, node: unknown) => (name === 'loc' ? undefined : node));
}

/** What a query selects below a field. A resolver that takes `info` may load only that much. */
export function selectionOf({ fieldNodes, fragments, variableValues }: ResolveInfo): unknown {
  const own = textOf(fieldNodes.map(({ selectionSet }) => selectionSet));
  const text = own.includes('"FragmentSpread"') ? own + textOf(fragments) : own;
  return text.includes('"Variable"') ? [text, variableValues] : text;
}
