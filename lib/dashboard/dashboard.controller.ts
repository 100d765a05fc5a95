import { BadRequestException, Body, Get, Inject, Post, Res, UseGuards } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import * as v from 'valibot';
import { name, options, parse } from '../nest/options/fields.js';
import type { Runtime } from '../nest/runtime.js';
import { CACHE_RUNTIME } from '../nest/tokens.js';
import { gatherFleet } from '../observe/fleet.js';
import { doubtAbout, explainTyped, targetsOf } from '../observe/operator.js';
import { CONTENT_SECURITY_POLICY, PAGE } from './page/page.js';
import { SameOriginGuard } from './same-origin.guard.js';

const HEADERS = {
  'Cache-Control': 'no-store',
  'Content-Security-Policy': CONTENT_SECURITY_POLICY,
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
};

const key = v.optional(v.string('must be text'));
const question = options({ name, key });
const order = v.pipe(
  options({ name, key, all: v.optional(v.literal(true, 'must be true')) }),
  v.check(({ key, all }) => (key === undefined) !== (all === undefined), 'give `key` or `all`'),
);

/** The dashboard's routes. They reply directly, so that an app's interceptors cannot reshape them. */
export class DashboardController {
  constructor(
    @Inject(CACHE_RUNTIME) private readonly runtime: Runtime,
    @Inject(HttpAdapterHost) private readonly host: HttpAdapterHost,
  ) {}

  @Get()
  page(@Res() response: unknown): void {
    this.reply(response, 'text/html', PAGE);
  }

  @Get('stats')
  async stats(@Res() response: unknown): Promise<void> {
    const { engine, settings } = this.runtime;
    this.json(response, { prefix: settings.prefix, ...(await gatherFleet(engine)) });
  }

  /** A POST, since a key in the URL would end up in access logs. */
  @Post('explain')
  @UseGuards(SameOriginGuard)
  async explain(@Body() body: unknown, @Res() response: unknown): Promise<void> {
    const { name, key } = read(question, body);
    this.json(response, await explainTyped(this.runtime.engine, name, key));
  }

  @Post('invalidate')
  @UseGuards(SameOriginGuard)
  async invalidate(@Body() body: unknown, @Res() response: unknown): Promise<void> {
    const invalidated = read(order, body);
    const { name, key } = invalidated;
    const targets = targetsOf({ name, keys: key === undefined ? [] : [key] });
    const { engine, settings } = this.runtime;
    const warning = await doubtAbout(engine, name);
    await engine.writes.drop(targets, settings.settle ?? 0);
    this.json(response, { invalidated, warning });
  }

  private json(response: unknown, data: object): void {
    this.reply(response, 'application/json', JSON.stringify(data));
  }

  private reply(response: unknown, type: string, text: string): void {
    const { httpAdapter } = this.host;
    const headers = { ...HEADERS, 'Content-Type': `${type}; charset=utf-8` };
    for (const header of Object.entries(headers)) httpAdapter.setHeader(response, ...header);
    httpAdapter.reply(response, text, 200);
  }
}

function read<T>(schema: v.GenericSchema<unknown, T>, body: unknown): T {
  try {
    return parse(schema, body, 'The request');
  } catch (error) {
    throw new BadRequestException((error as Error).message);
  }
}
