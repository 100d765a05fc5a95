const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;
const MAX_PATH_LENGTH = 200;

/**
 * Why a part of a key or value cannot be encoded. It gathers its path while the walk unwinds, so a
 * walk that succeeds pays nothing for paths.
 */
export class Refusal extends Error {
  private path = '';

  constructor(
    reason: string,
    readonly remedy?: string,
  ) {
    super(reason);
  }

  /** Anything thrown during a walk, by a getter or a codec too, as a refusal. */
  static from(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    return new Refusal(
      `failed to encode (${error instanceof Error ? error.message : 'no error given'})`,
    );
  }

  /** Records that the refused part lies under this property or index. */
  under(step: string | number): this {
    const named = typeof step === 'string' && IDENTIFIER.test(step);
    this.path = (named ? `.${step}` : `[${JSON.stringify(step)}]`) + this.path;
    return this;
  }

  /** The path as source text would spell it. */
  pathFrom(root: string): string {
    return (
      root +
      (this.path.length > MAX_PATH_LENGTH ? `${this.path.slice(0, MAX_PATH_LENGTH)}…` : this.path)
    );
  }
}
