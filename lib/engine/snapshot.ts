import { lastingBytes } from '../bytes.js';
import type { ResultKind } from '../codec/record.js';
import type { ValueCodec } from '../codec/value.js';

/** A result as it was when it was loaded. No caller can change what the next one gets. */
export class Snapshot {
  /** Free for whoever serves the value, such as a route's response bytes. */
  rendition: unknown;
  private copier: (() => unknown) | undefined;
  private shared: { value: unknown; promise: Promise<unknown> } | undefined;
  private spare: { value: unknown } | undefined;

  constructor(
    private readonly codec: ValueCodec,
    private payload: Buffer,
    readonly kind: ResultKind,
  ) {}

  get bytes(): number {
    return this.payload.length;
  }

  /** Decodes now, in the form that callers will want, and throws if that cannot be done. */
  open(frozen: boolean, lasting: boolean): void {
    if (lasting) this.retain();
    if (frozen && this.kind !== 'thrown') this.share();
    else if (lasting) this.copier = this.codec.copier(this.payload);
    else this.spare = { value: this.codec.decode(this.payload) };
  }

  /** Readies it for a stay in memory. */
  retain(): void {
    this.payload = lastingBytes(this.payload);
  }

  /** Returns the value, or throws the error. */
  take(frozen: boolean): unknown {
    if (this.kind === 'thrown') throw this.copy();
    return frozen ? (this.shared ?? this.share()).value : this.copy();
  }

  /** `take`, as a promise. */
  answer(frozen: boolean): Promise<unknown> {
    if (this.kind === 'thrown') return Promise.reject(this.copy() as Error);
    return frozen ? (this.shared ?? this.share()).promise : Promise.resolve(this.copy());
  }

  private copy(): unknown {
    const { spare } = this;
    if (spare === undefined) return (this.copier ??= this.codec.copier(this.payload))();
    this.spare = undefined;
    return spare.value;
  }

  private share(): { value: unknown; promise: Promise<unknown> } {
    const value = this.codec.frozen(this.payload);
    return (this.shared = { value, promise: Promise.resolve(value) });
  }
}
