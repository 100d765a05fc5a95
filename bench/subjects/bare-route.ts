import { Controller, Get, Header, Module, Param } from '@nestjs/common';
import { serve } from './serve.js';
import type { OpenSubject } from './subject.js';

/** The floor of a route: no cache and no interceptor, only a map of ready-made bodies. */
export const open: OpenSubject = (setup, { origin }) => {
  const bodies = new Map<string, string | Buffer>();

  @Controller('items')
  class ItemsController {
    @Get(':id')
    @Header('content-type', 'application/json; charset=utf-8')
    @Header('etag', '"ready-made"')
    find(@Param('id') id: string): string | Buffer | Promise<string | Buffer> {
      return bodies.get(id) ?? this.render(id);
    }

    private async render(id: string): Promise<string | Buffer> {
      const json = JSON.stringify(await origin.load(id));
      // Nest's Express adapter would turn a Buffer into JSON.
      const body = setup.platform === 'fastify' ? Buffer.from(json) : json;
      bodies.set(id, body);
      return body;
    }
  }

  @Module({})
  class NoCache {}

  return serve(setup, { module: NoCache }, ItemsController);
};
