import type { TypeRegistry } from '../../codec/value.js';
import type { MethodReader, ReaderKind } from '../readers.js';
import type { Claim } from './claims.js';
import type { Method } from './declaration.js';
import { splitOptions, type RouteSettings } from './route-settings.js';
import { Site, type App } from './site.js';

/** A reader's declaration on one host. */
export class ReaderSite extends Site<ReaderKind> {
  readonly routeOptions: RouteSettings;
  /** The options that the runtime reads. */
  private readonly options: Record<string, unknown>;

  constructor(
    app: App,
    private readonly claim: Claim,
  ) {
    super(app, claim.host, claim.declaration);
    [this.routeOptions, this.options] = this.blame(() =>
      splitOptions(claim.declaration, this.handler?.transport),
    );
  }

  get types(): TypeRegistry {
    return this.app.runtime.types;
  }

  /** Whether `vary` says what the answer depends on. */
  get varies(): boolean {
    return this.options.vary !== undefined;
  }

  /** Whether each ambient tenant or user has entries of their own. */
  get isScoped(): boolean {
    const { scope } = this.options;
    return scope !== false && (typeof scope === 'function' || this.app.runtime.hasScope);
  }

  /** For a method that can read more than its arguments: the user must say who shares an answer. */
  requireAudience(reason: string): void {
    const { public: isPublic, identity } = this.routeOptions;
    if (this.varies || this.isScoped || isPublic || identity) return;
    throw this.error(
      `${reason}, so its answer may depend on more than its arguments. ` +
        'State what it depends on with `vary` or `scope`, or set `public` if all get the same answer.',
    );
  }

  /** @param holdsCaller Whether an argument is of use only while its caller waits. */
  open(method: Method, { holdsCaller }: { holdsCaller: boolean }): MethodReader {
    const { host, name, owner, declaration } = this.claim;
    const hasIdentity = this.handler !== undefined && this.handler.transport !== 'rpc';
    if (hasIdentity && this.options.warm !== undefined) {
      throw this.error('`warm` has no request to load for. Put it on the provider that is called.');
    }

    const { singleton } = host;
    const traits = {
      method,
      owner,
      instance: (): object | undefined => singleton,
      background: singleton !== undefined && !holdsCaller,
      plain: this.handler === undefined,
    };
    return this.blame(() => this.app.runtime.reader(declaration.kind, name, this.options, traits));
  }
}
