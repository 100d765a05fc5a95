import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import {
  BINDINGS,
  declarationsOf,
  type Bindings,
  type Declaration,
  type Instance,
  type Intercept,
} from './declaration.js';

/** Where a host's objects come from. */
export interface Origin {
  /** The provider or controller. An object from `ModuleRef.create` has none. */
  readonly wrapper: InstanceWrapper | undefined;
  /** The `ModuleRef` of its module. */
  readonly moduleRef: unknown;
  /** Names it alike in every process that runs the same app. */
  readonly label: string;
}

/** A provider or controller with decorated methods, in one app. All its objects share entries. */
export class Host implements Bindings {
  readonly bound = new Map<Declaration, Intercept>();
  readonly declarations: readonly Declaration[];

  constructor(
    readonly prototype: object,
    readonly origin: Origin,
    private readonly binder: (host: Host, declaration: Declaration) => Intercept,
  ) {
    this.declarations = declarationsOf(prototype);
  }

  /** Whether an object may hold a request. Ask only once Nest has resolved its dependencies. */
  get isRequestScoped(): boolean {
    return !this.origin.wrapper?.isDependencyTreeStatic();
  }

  /** The one object of a singleton. */
  get singleton(): object | undefined {
    const { wrapper } = this.origin;
    return this.isRequestScoped || wrapper?.isTransient ? undefined : (wrapper?.instance as object);
  }

  /** The default name of what is declared on a method. */
  nameOf({ key }: Declaration): string {
    return `${this.prototype.constructor.name}.${String(key)}`;
  }

  bind(declaration: Declaration): Intercept {
    return this.binder(this, declaration);
  }

  /** Makes the decorated methods of an object use this host. */
  adopt(instance: Instance): this {
    Object.defineProperty(instance, BINDINGS, { value: this, configurable: true });
    return this;
  }
}
