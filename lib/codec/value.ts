import { lastingBytes } from '../bytes.js';
import { UncacheableValueError, UnreadableValueError } from './errors.js';
import { Refusal } from './refusal.js';
import type { TypeRegistry } from './types/type-registry.js';
import { USES_BEFORE_COMPILING } from './value/compile.js';
import { deepFreeze } from './value/freeze.js';
import { RecipeReader } from './value/recipe-reader.js';
import { ShapeCache } from './value/shape-cache.js';
import { ValueReader } from './value/value-reader.js';
import { ValueWriter } from './value/value-writer.js';

export { UncacheableValueError, UnreadableValueError };
export type { CacheType, TypeCodec } from './types/type-codec.js';
export { TypeRegistry } from './types/type-registry.js';

/** The largest stored value, unless `maxValueBytes` says otherwise. */
export const DEFAULT_MAX_VALUE_BYTES = 8 * 1024 * 1024;

function unreadable(cause: unknown): UnreadableValueError {
  return cause instanceof UnreadableValueError
    ? cause
    : new UnreadableValueError('The stored value cannot be decoded.', { cause });
}

/** Turns values into bytes and back, so that a hit equals the miss that stored it. */
export class ValueCodec {
  private readonly shapes: ShapeCache;
  private readonly maxBytes: number;

  constructor(
    private readonly types: TypeRegistry,
    limits: { maxBytes?: number } = {},
  ) {
    this.shapes = new ShapeCache(types);
    this.maxBytes = limits.maxBytes ?? DEFAULT_MAX_VALUE_BYTES;
  }

  /**
   * The stored form of a value.
   *
   * @throws UncacheableValueError if any part could not be restored faithfully.
   */
  encode(value: unknown): Buffer {
    try {
      const { revision } = this.types;
      const bytes = new ValueWriter(this.types, this.shapes, this.maxBytes).encode(value);
      // Meeting a class's twin half-way withdraws an id that may have been written already.
      return revision === this.types.revision
        ? bytes
        : new ValueWriter(this.types, this.shapes, this.maxBytes).encode(value);
    } catch (error) {
      const refusal = Refusal.from(error);
      throw new UncacheableValueError(refusal.pathFrom('value'), refusal.message, refusal.remedy);
    }
  }

  /**
   * A new value that shares nothing with the bytes or with any other value.
   *
   * @throws UnreadableValueError
   */
  decode(bytes: Buffer): unknown {
    try {
      const reader = new ValueReader(bytes, this.shapes);
      const value = reader.read();
      reader.finish();
      return value;
    } catch (error) {
      throw unreadable(error);
    }
  }

  /**
   * A function that makes a new deep copy of the value on each call, far faster than `decode`.
   *
   * @throws UnreadableValueError
   */
  copier(bytes: Buffer): () => unknown {
    const { copy, provisional } = this.plan(bytes);
    return provisional ? this.replanWhenHot(lastingBytes(bytes), copy) : copy;
  }

  /**
   * One deeply frozen value for all callers. The mutators of Dates, Maps, Sets and URLs throw.
   * Binary data, which JavaScript cannot freeze, and objects built by a codec stay writable.
   *
   * @throws UnreadableValueError
   */
  frozen(bytes: Buffer): unknown {
    const value = this.decode(bytes);
    deepFreeze(value, this.types);
    return value;
  }

  private plan(bytes: Buffer): { copy: () => unknown; provisional: boolean } {
    try {
      const reader = new RecipeReader(new ValueReader(bytes, this.shapes));
      const copy = reader.root();
      // A codec may reject what was stored. That must be a miss now, not an error on some later hit.
      if (reader.runsCodecs) copy();
      return { copy, provisional: reader.provisional };
    } catch (error) {
      throw unreadable(error);
    }
  }

  /** Copying gets the value's shapes compiled in time. A new plan then makes full use of that. */
  private replanWhenHot(bytes: Buffer, first: () => unknown): () => unknown {
    let copy = first;
    let calls = 0;
    let replanAt = USES_BEFORE_COMPILING;
    return (): unknown => {
      if (calls < replanAt && ++calls === replanAt) {
        try {
          const plan = this.plan(bytes);
          copy = plan.copy;
          if (plan.provisional) replanAt *= 2;
        } catch {
          // A class has lost its id since. The old plan holds the class itself, and stays right.
        }
      }
      return copy();
    };
  }
}
