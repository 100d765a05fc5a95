import { Logger } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import { messageOf } from '../../message-of.js';
import { Handler } from '../handlers/handler.js';
import type { Runtime } from '../runtime.js';
import type { Declaration } from './declaration.js';
import type { Host } from './host.js';

/** What decorated methods use of their app. */
export interface App {
  readonly runtime: Runtime;
  readonly config: ApplicationConfig;
}

export const logger = new Logger('CachingModule');

/** A declaration on one host: the place that a start-up error names. */
export class Site<Kind extends Declaration['kind'] = Declaration['kind']> {
  readonly handler: Handler | undefined;
  /** The class that the compiler recorded as the method's return type, if it recorded any. */
  readonly returnType: { name: string; prototype: object } | undefined;

  constructor(
    readonly app: App,
    readonly host: Host,
    readonly declaration: Declaration<Kind>,
  ) {
    const { prototype, key } = declaration;
    const type: unknown = Reflect.getOwnMetadata('design:returntype', prototype, key);
    this.handler = Handler.of(declaration, host.prototype);
    this.returnType = typeof type === 'function' && type !== Object ? type : undefined;
  }

  get returnsObservable(): boolean {
    return this.returnType !== undefined && 'subscribe' in this.returnType.prototype;
  }

  /** The lookup and the fence take time, and only Nest waits for a result of any type. */
  requirePromise(): void {
    const { returnType, handler } = this;
    if (handler || !returnType || 'then' in returnType.prototype) return;
    const remedy = this.returnsObservable ? 'Wrap it in `firstValueFrom`' : 'Make the method async';
    throw this.error(
      `it returns ${returnType.name}, but a provider's method must return a promise. ${remedy}.`,
    );
  }

  /** Runs `work`, and adds this site to the message of what it throws. */
  blame<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      throw this.error(messageOf(cause).replace(`@${this.declaration.kind}: `, ''), { cause });
    }
  }

  error(problem: string, options?: ErrorOptions): Error {
    return new Error(this.about(problem), options);
  }

  warn(problem: string): void {
    logger.warn(this.about(problem));
  }

  about(problem: string): string {
    return `@${this.declaration.kind} on ${this.host.nameOf(this.declaration)}: ${problem}`;
  }
}
