/** Any class, also an abstract one or one with a private constructor. */
export interface Class<T = unknown> {
  readonly prototype: T;
  readonly name: string;
}

/** Turns instances of a class into data that can be cached, and back. */
export interface TypeCodec<T = unknown, Stored = unknown> {
  /** The exact class: a subclass needs a codec of its own. */
  readonly type: Class<T>;
  /** Names the class in stored entries. By default, its name and a hash of its source. */
  readonly name?: string;
  /** Gives the instance's state as any cacheable value. */
  encode(value: T): Stored;
  /** Builds a new instance from that state. */
  decode(stored: Stored): T;
}

/** An item of the `types` option: a class to restore field by field, or a codec. */
export type CacheType = Class | TypeCodec;
