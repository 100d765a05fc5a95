import * as v from 'valibot';
import { CdcSetupError } from './cdc-setup.error.js';

/** Checks the options of `owner`, and names each one that is unknown or invalid. */
export function parseOptions<Schema extends v.GenericSchema>(
  owner: string,
  schema: Schema,
  options: unknown,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, options, { abortPipeEarly: true });
  if (result.success) return result.output;
  throw new CdcSetupError(
    result.issues.map((issue) => {
      const path = v.getDotPath(issue);
      if (path === null)
        return `${owner}: ${issue.kind === 'schema' ? 'needs options' : issue.message}`;
      if (issue.type !== 'strict_object') return `${owner}: "${path}" ${issue.message}`;
      if (issue.expected === 'never') return `${owner}: "${path}" is not an option`;
      return `${owner}: "${path}" ${issue.input === undefined ? 'is required' : 'must be an object'}`;
    }),
  );
}
