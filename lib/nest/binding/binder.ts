import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import {
  ApplicationConfig,
  HttpAdapterHost,
  LazyModuleLoader,
  ModulesContainer,
} from '@nestjs/core';
import { systemClock } from '../../clock.js';
import { Handler } from '../handlers/handler.js';
import { answerConditionalRequests } from '../http/fastify-reply.js';
import type { Runtime } from '../runtime.js';
import type { WriterKind } from '../writers.js';
import { bindReader, prepareHandlers } from './bind-reader.js';
import { Claims } from './claims.js';
import {
  isReader,
  RESOLVE,
  type Container,
  type Declaration,
  type Intercept,
} from './declaration.js';
import { Host } from './host.js';
import { Hosts } from './hosts.js';
import { ReaderSite } from './reader-site.js';
import { logger, type App } from './site.js';
import { WriterSite } from './writer-site.js';

const SLOW_START_MS = 10_000;

function unbound({ method }: Declaration): Intercept {
  return (self, args) => method.apply(self, args);
}

/**
 * Binds the decorated methods of one app to its runtime: each at its first call, and the rest when
 * the module starts. It does not inject the runtime, which may take long to connect, so that it is
 * there before any provider can call another.
 */
@Injectable()
export class Binder implements OnModuleInit {
  private readonly hosts: Hosts;
  private readonly writers: WriterSite[] = [];
  private readonly waitingWrites: (() => void)[] = [];
  private app: App | undefined;
  private claims: Claims | undefined;
  private knowsAllHosts = false;

  constructor(
    @Inject(ModulesContainer) modules: Container,
    @Inject(ApplicationConfig) private readonly config: ApplicationConfig,
    @Inject(HttpAdapterHost) private readonly http: HttpAdapterHost,
    @Inject(LazyModuleLoader) loader: LazyModuleLoader,
  ) {
    if (modules[RESOLVE]) {
      throw new Error(
        'CachingModule is set up twice. It is global: call forRoot once, in the root module. ' +
          'To replace it in a test, use CachingTestingModule.override.',
      );
    }
    this.hosts = new Hosts(modules, (prototype, origin) => {
      const host = new Host(prototype, origin, (...args) => this.bind(...args));
      prepareHandlers(host);
      return host;
    });
    modules[RESOLVE] = (instance) => this.hosts.of(instance);
    void this.hosts.scan().then(() => (this.knowsAllHosts = true));

    // A lazy module has no lifecycle hooks, and nothing else tells of its factories and values.
    const load = loader.load.bind(loader);
    loader.load = async (...args) => {
      const moduleRef = await load(...args);
      await this.hosts.scan();
      if (this.claims) this.bindAll();
      return moduleRef;
    };
  }

  /** Hands over the runtime, once it has started. */
  connect(runtime: Runtime): void {
    this.app = { runtime, config: this.config };
    for (const resume of this.waitingWrites.splice(0)) resume();
  }

  onModuleInit(): void {
    this.knowsAllHosts = true;
    void this.hosts.scan();
    this.bindAll();
    this.logUnreadNames();

    const adapter = this.http.httpAdapter as HttpAdapterHost['httpAdapter'] | null | undefined;
    if (adapter?.getType() === 'fastify' && this.hosts.all.some(hasCachedRoute)) {
      answerConditionalRequests(adapter.getInstance());
    }
  }

  private bindAll(): void {
    for (const host of this.hosts.all) {
      for (const declaration of host.declarations) this.bind(host, declaration);
    }
  }

  private bind(host: Host, declaration: Declaration): Intercept {
    const { app } = this;
    const known = host.bound.get(declaration);
    if (known) return known;

    // While providers are being built a read can do without the cache, but a write cannot.
    if (isReader(declaration) && !(app && this.knowsAllHosts)) return unbound(declaration);
    if (!app) {
      return async (self, args) => {
        await this.connection(host, declaration);
        return this.bind(host, declaration)(self, args);
      };
    }

    const intercept = isReader(declaration)
      ? this.readerOf(app, host, declaration)
      : this.writerOf(app, host, declaration as Declaration<WriterKind>);
    host.bound.set(declaration, intercept);
    return intercept;
  }

  /** If the module's own options wait for this write, both would hang with no word of why. */
  private async connection(host: Host, declaration: Declaration): Promise<void> {
    const warning = systemClock.after(SLOW_START_MS, () => {
      logger.warn(
        `@${declaration.kind} on ${host.nameOf(declaration)} is waiting for CachingModule to start. ` +
          'It cannot be called by anything that forRootAsync depends on.',
      );
    });
    await new Promise<void>((resume) => this.waitingWrites.push(resume));
    warning.cancel();
  }

  private readerOf(app: App, host: Host, declaration: Declaration): Intercept {
    const claim = (this.claims ??= new Claims(this.hosts.all)).of(host, declaration);
    return claim ? bindReader(new ReaderSite(app, claim)) : unbound(declaration);
  }

  private writerOf(app: App, host: Host, declaration: Declaration<WriterKind>): Intercept {
    const site = new WriterSite(app, host, declaration);
    this.writers.push(site);
    return site.intercept;
  }

  private logUnreadNames(): void {
    const claims = (this.claims ??= new Claims(this.hosts.all));
    for (const site of this.writers) {
      for (const name of site.writer.names.filter((written) => !claims.has(written))) {
        const remedy = 'That is right if another app or CacheService reads it.';
        logger.log(site.about(`no method of this app is cached as "${name}". ${remedy}`));
      }
    }
  }
}

function hasCachedRoute({ declarations, prototype }: Host): boolean {
  return declarations.some(
    (each) => isReader(each) && Handler.of(each, prototype)?.transport === 'http',
  );
}
