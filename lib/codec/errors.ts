/** An argument or key that has no faithful text. */
export class KeyEncodingError extends TypeError {
  override readonly name = 'KeyEncodingError';

  constructor(
    /** Where the offending part is, such as `arguments[0].socket`. */
    readonly path: string,
    reason: string,
  ) {
    super(
      `Cannot build a cache key: ${path} ${reason}. ` +
        'Select what identifies the call with `key` and `vary`, or give its class a codec in `types`.',
    );
  }
}

/** A value that a hit could not give back as the miss did. */
export class UncacheableValueError extends TypeError {
  override readonly name = 'UncacheableValueError';

  constructor(
    /** Where the offending part is, such as `value.items[2].price`. */
    readonly path: string,
    reason: string,
    remedy: string = 'Return plain data there, or give its class a codec in `types`.',
  ) {
    super(`Cannot cache this value: ${path} ${reason}. ${remedy}`);
  }
}

/** Stored bytes that are damaged, in another format, or of a class that this process has not met. */
export class UnreadableValueError extends Error {
  override readonly name = 'UnreadableValueError';
}
