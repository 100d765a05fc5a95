import * as v from 'valibot';
import { problemOf } from '../nest/options/fields.js';
import { CdcSetupError } from './cdc-setup.error.js';

/** Checks the options of `owner`, and names each one that is unknown or invalid. */
export function parseOptions<Schema extends v.GenericSchema>(
  owner: string,
  schema: Schema,
  options: unknown,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, options, { abortPipeEarly: true });
  if (result.success) return result.output;
  throw new CdcSetupError(result.issues.map((issue) => `${owner}: ${problemOf(issue)}`));
}
