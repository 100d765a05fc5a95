import { Scope } from '@nestjs/common';
import { ModuleRef, type ModulesContainer } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import { CONTAINER, copiedInto, declarationsOf, MODULE, type Instance } from './declaration.js';
import type { Host, Origin } from './host.js';

type Factory = (...dependencies: unknown[]) => unknown;

function prototypeOf(type: unknown): object | undefined {
  return typeof type === 'function' ? (type.prototype as object | undefined) : undefined;
}

function moduleRefOf(module: Module): unknown {
  return module.getProviderByKey(ModuleRef).instance;
}

/** A singleton's factory in a lazy module that Nest has listed but not begun to build. */
function isUnstarted({ isFactory, settlementSignal, scope }: InstanceWrapper): boolean {
  return isFactory && !settlementSignal && (scope ?? Scope.DEFAULT) === Scope.DEFAULT;
}

/** Finds the providers and controllers of one app that have decorated methods. */
export class Hosts {
  /** In the order of their modules, whichever was built first. */
  private readonly byOrigin = new Map<Origin, Host[]>();
  private readonly byPrototype = new Map<object, Host[]>();
  private readonly seen = new WeakSet<InstanceWrapper>();
  private readonly adopted = new WeakSet();
  private readonly labels = new Map<string, number>();

  constructor(
    private readonly modules: ModulesContainer,
    private readonly createHost: (prototype: object, origin: Origin) => Host,
  ) {}

  get all(): Host[] {
    return [...this.byOrigin.values()].flat();
  }

  /**
   * Looks at the providers and controllers that it has not seen yet.
   *
   * @returns A promise for when the factories among them have run.
   */
  scan(): Promise<unknown> {
    const factories: Promise<void>[] = [];
    for (const module of this.modules.values()) {
      const { providers, controllers, injectables, middlewares } = module;
      for (const collection of [providers, controllers, injectables, middlewares]) {
        for (const wrapper of collection.values()) {
          if (this.seen.has(wrapper) || wrapper.isAlias || isUnstarted(wrapper)) continue;
          this.seen.add(wrapper);
          const origin = this.originOf(wrapper, module);
          if (wrapper.isFactory) factories.push(this.follow(wrapper, origin));
          else if (wrapper.metatype) this.addClass(prototypeOf(wrapper.metatype), origin);
          else this.adopt(wrapper.instance, origin);
        }
      }
    }
    return Promise.all(factories);
  }

  /** The host of an object that Nest built from its class. */
  of(instance: Instance): Host {
    if (!this.find(instance)) void this.scan();
    return (this.find(instance) ?? this.unlisted(instance)).adopt(instance);
  }

  private find(instance: Instance): Host | undefined {
    const hosts = this.byPrototype.get(Reflect.getPrototypeOf(instance) as object) ?? [];
    const local = hosts.filter(({ origin }) => origin.moduleRef === instance[MODULE]);
    if (local.length <= 1) return local[0];
    // Scoped providers of one class in one module get the same dependencies, so any will do.
    return (
      local.find(({ origin }) => origin.wrapper?.instance === instance) ??
      local.find(({ singleton }) => singleton === undefined) ??
      local[0]
    );
  }

  private unlisted(instance: Instance): Host {
    const moduleRef = instance[MODULE];
    const module = [...this.modules.values()].find((each) => moduleRefOf(each) === moduleRef);
    const prototype = Reflect.getPrototypeOf(instance) as object;
    const label = this.label(module?.name, prototype.constructor.name);
    return this.add(prototype, { wrapper: undefined, moduleRef, label });
  }

  private originOf(wrapper: InstanceWrapper, module: Module): Origin {
    const label = this.label(module.name, String(wrapper.name));
    const origin = { wrapper, moduleRef: moduleRefOf(module), label };
    this.byOrigin.set(origin, []);
    return origin;
  }

  private label(module: string | undefined, token: string): string {
    const label = `${token} in ${module ?? 'no module'}`;
    const count = (this.labels.get(label) ?? 0) + 1;
    this.labels.set(label, count);
    return count === 1 ? label : `${label} (${count})`;
  }

  private addClass(prototype: object | undefined, origin: Origin): void {
    const copied = copiedInto(prototype ?? null);
    if (copied) {
      throw new Error(
        `@${copied.kind} on ${copied.prototype.constructor.name}.${String(copied.key)}: ` +
          `the method was copied into ${origin.label}, where its decorator would do nothing. ` +
          'Inherit it, or use a mixin that returns a subclass.',
      );
    }
    this.hostFor(prototype, origin);
  }

  /** Nest injects nothing into what a factory returns, so that is adopted as it appears. */
  private async follow(wrapper: InstanceWrapper, origin: Origin): Promise<void> {
    if (wrapper.settlementSignal) await wrapper.settlementSignal.asPromise();
    if (!wrapper.isTransient && wrapper.isDependencyTreeStatic()) {
      this.adopt(wrapper.instance, origin);
      return;
    }

    // A class as the token tells what will come, so its mistakes can stop start-up.
    this.hostFor(prototypeOf(wrapper.token), origin);
    for (const { instance } of wrapper.getStaticTransientInstances() as { instance: unknown }[]) {
      this.adopt(instance, origin);
    }
    const factory = wrapper.metatype as Factory;
    wrapper.metatype = async (...dependencies: unknown[]): Promise<unknown> => {
      const instance = await factory(...dependencies);
      this.adopt(instance, origin);
      return instance;
    };
  }

  private adopt(value: unknown, origin: Origin): void {
    if (typeof value !== 'object' || value === null || this.adopted.has(value)) return;
    const prototype = Reflect.getPrototypeOf(value);
    if (declarationsOf(prototype).length === 0) return;
    // A factory may hand on an object that another provider built.
    if ((value as Instance)[CONTAINER] === this.modules) return;
    this.adopted.add(value);
    this.hostFor(prototype as object, origin)?.adopt(value);
  }

  private hostFor(prototype: object | undefined, origin: Origin): Host | undefined {
    if (!prototype || declarationsOf(prototype).length === 0) return undefined;
    const known = this.byOrigin.get(origin)?.find((host) => host.prototype === prototype);
    return known ?? this.add(prototype, origin);
  }

  private add(prototype: object, origin: Origin): Host {
    const host = this.createHost(prototype, origin);
    this.byOrigin.set(origin, [...(this.byOrigin.get(origin) ?? []), host]);
    this.byPrototype.set(prototype, [...(this.byPrototype.get(prototype) ?? []), host]);
    return host;
  }
}
