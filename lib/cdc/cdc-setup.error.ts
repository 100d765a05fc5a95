/** Change capture cannot work until an option, or a setting of the server, is changed. */
export class CdcSetupError extends Error {
  override readonly name: string = 'CdcSetupError';

  constructor(
    /** Each thing to change. */
    readonly problems: readonly string[],
    options?: ErrorOptions,
  ) {
    super(['Change capture is not set up:', ...problems].join('\n- '), options);
  }
}

/** Throws if there is any problem, naming them all at once. */
export function refuse(problems: readonly (string | false)[]): void {
  const found = problems.filter((problem) => problem !== false);
  if (found.length > 0) throw new CdcSetupError(found);
}
