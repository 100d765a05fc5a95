import { Controller } from '@nestjs/common';
import {
  ClientProxyFactory,
  Ctx,
  EventPattern,
  MessagePattern,
  Payload,
  Transport,
  type TcpContext,
} from '@nestjs/microservices';
import { Cached, Invalidate } from 'nestjs-breakwater';
import { lastValueFrom, map, of, take, timer, toArray, type Observable } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import { freePort } from '../support/servers/index.js';
import { compile } from './app.js';

@Controller()
class Stock {
  loads = 0;
  level = 0;

  @MessagePattern('level')
  @Cached({ name: 'level' })
  async levelOf(_id: number) {
    return { level: this.level, load: ++this.loads };
  }

  @MessagePattern('pattern')
  @Cached({ vary: (context, id) => [context.getPattern(), id] })
  async pattern(@Ctx() _context: TcpContext, @Payload('id') id: number) {
    return `${id}:${++this.loads}`;
  }

  @MessagePattern('stream')
  @Cached()
  async stream() {
    return of(++this.loads, 0);
  }

  @MessagePattern('restock')
  @Invalidate({ name: 'level', key: (id) => id })
  restock(_id: number): Observable<number> {
    return timer(0, 1).pipe(
      take(2),
      map(() => ++this.level),
    );
  }

  @EventPattern('sold')
  @Invalidate({ name: 'level', key: (id) => id })
  async sold(_id: number) {
    this.level--;
  }
}

async function open() {
  const transport = {
    transport: Transport.TCP as const,
    options: { host: '127.0.0.1', port: await freePort() },
  };
  const app = (await compile({ controllers: [Stock] })).createNestMicroservice(transport);
  const client = ClientProxyFactory.create(transport);
  onTestFinished(async () => {
    await client.close();
    await app.close();
  });
  await app.listen();
  const ask = (pattern: string, payload: unknown) =>
    lastValueFrom(client.send(pattern, payload).pipe(toArray()));
  return { client, ask };
}

it('keys a message handler by its payload', async () => {
  const { ask } = await open();
  const replies = [await ask('level', 1), await ask('level', 2), await ask('level', 1)];
  expect(replies.flat().map(({ load }) => load)).toEqual([1, 2, 1]);
});

it('keeps the context out of the key', async () => {
  const { ask } = await open();
  await ask('pattern', { id: 1, trace: 'a' });
  expect(await ask('pattern', { id: 1, trace: 'b' })).toEqual(['1:1']);
});

it('neither stores nor shortens a stream of replies', async () => {
  const { ask } = await open();
  expect([await ask('stream', 1), await ask('stream', 1)].flat()).toEqual([1, 0, 2, 0]);
});

it('invalidates around a whole Observable, and sends all its replies', async () => {
  const { ask } = await open();
  await ask('level', 1);
  expect(await ask('restock', 1)).toEqual([1, 2]);
  expect(await ask('level', 1)).toMatchObject([{ level: 2 }]);
});

it('invalidates on an event', async () => {
  const { ask, client } = await open();
  await ask('level', 1);
  await lastValueFrom(client.emit('sold', 1));
  await expect.poll(() => ask('level', 1)).toMatchObject([{ level: -1 }]);
});
