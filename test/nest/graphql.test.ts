import { ApolloDriver } from '@nestjs/apollo';
import { ValidationPipe } from '@nestjs/common';
import {
  Args,
  Context,
  Field,
  GraphQLModule,
  Info,
  Int,
  Mutation,
  ObjectType,
  Parent,
  Query,
  ResolveField,
  Resolver,
} from '@nestjs/graphql';
import type { FieldNode, GraphQLResolveInfo } from 'graphql';
import { Cached, Invalidate } from 'nestjs-breakwater';
import { of, type Observable } from 'rxjs';
import { beforeEach, describe, expect, it } from 'vitest';
import { serve } from './app.js';

let loads: number;
beforeEach(() => {
  loads = 0;
});

@ObjectType()
class Author {
  @Field(() => Int) id!: number;
  @Field(() => String, { nullable: true }) name?: string;
}

@Resolver(() => Author)
class Authors {
  @Query(() => [Author])
  authors() {
    return [{ id: 1 }, { id: 2 }];
  }

  @Query(() => String)
  @Cached({ name: 'bio' })
  async bio(@Args('id', { type: () => Int }) id: number) {
    return `${id}:${++loads}`;
  }

  @Mutation(() => Boolean)
  @Invalidate({ name: 'bio', key: (id) => id })
  async edit(@Args('id', { type: () => Int }) _id: number) {
    return true;
  }

  @Cached()
  @Query(() => Int)
  async me() {
    return ++loads;
  }

  @Query(() => Int)
  @Cached({ public: true })
  news(): Observable<number> {
    return of(++loads);
  }

  @Query(() => String)
  @Cached()
  async plan(@Context('tenant') tenant: string) {
    return `${tenant}:${++loads}`;
  }

  /** Loads only the selected columns. */
  @Query(() => Author)
  @Cached()
  async first(@Info() info: GraphQLResolveInfo) {
    const selected = info.fieldNodes[0]!.selectionSet!.selections as FieldNode[];
    const hasName = selected.some(({ name }) => name.value === 'name');
    return { id: ++loads, name: hasName ? 'Ann' : undefined };
  }

  @ResolveField(() => String)
  @Cached()
  async books(@Context() _context: unknown, @Parent() author: Author, @Info() _info: unknown) {
    return `${author.id}:${++loads}`;
  }

  @ResolveField(() => String)
  @Cached()
  async prizes(author: Author) {
    return `${author.id}:${++loads}`;
  }
}

async function open(requestOf = (req: any) => req) {
  const { app, send } = await serve('express', {
    imports: [
      GraphQLModule.forRoot({
        driver: ApolloDriver,
        autoSchemaFile: true,
        context: ({ req }: any) => ({
          req: requestOf(req),
          tenant: req.headers['x-tenant'],
          user: req.headers['x-user'],
        }),
      }),
    ],
    providers: [Authors],
    setUp: (app) => app.useGlobalPipes(new ValidationPipe({ transform: true })),
  });
  const ask = async (query: string, headers?: Record<string, string>) => {
    const { json } = await send('POST', '/graphql', { query }, headers);
    expect(json.errors).toBeUndefined();
    return json.data;
  };
  return { app, ask };
}

describe('a cached query', () => {
  it('is keyed by its arguments, and dropped by a mutation', async () => {
    const { ask } = await open();
    expect(await ask('{ a: bio(id: 1) b: bio(id: 2) }')).toEqual({ a: '1:1', b: '2:2' });
    await ask('mutation { edit(id: 2) }');
    expect(await ask('{ a: bio(id: 1) b: bio(id: 2) }')).toEqual({ a: '1:1', b: '2:3' });
  });

  it.each(['authorization', 'x-user'])('tells callers apart by %s', async (header) => {
    const { ask } = await open();
    const callers = [{ [header]: 'ann' }, { [header]: 'bob' }, {}];
    const seen = [];
    for (const headers of [...callers, ...callers]) seen.push((await ask('{ me }', headers)).me);
    expect(seen).toEqual([1, 2, 3, 1, 2, 3]);
  });

  it('is shared if it is public, and may return an Observable', async () => {
    const { ask } = await open();
    await ask('{ news }', { authorization: 'ann' });
    expect(await ask('{ news }')).toEqual({ news: 1 });
  });

  it('tells callers apart by a field of the context that it takes', async () => {
    const { ask } = await open();
    const plan = async (tenant: string) => (await ask('{ plan }', { 'x-tenant': tenant })).plan;
    expect([await plan('a'), await plan('b'), await plan('a')]).toEqual(['a:1', 'b:2', 'a:1']);
  });

  it('never answers a wide selection with what it loaded for a narrow one', async () => {
    const { ask } = await open();
    await ask('{ first { id } }');
    expect(await ask('{ first { id name } }')).toEqual({ first: { id: 2, name: 'Ann' } });
    expect(await ask('query Other { first {id, name} }')).toMatchObject({ first: { id: 2 } });
  });

  it('is not cached where the context has no real request', async () => {
    const { ask } = await open((req) => ({ headers: { Token: req.headers['x-token'] } }));
    await ask('{ me }', { 'x-token': 'ann' });
    expect(await ask('{ me }', { 'x-token': 'bob' })).toEqual({ me: 2 });
  });

  it('shares nothing with a direct call', async () => {
    const { app, ask } = await open();
    await ask('{ bio(id: 1) me }');
    expect([await app.get(Authors).bio(1), await app.get(Authors).me()]).toEqual(['1:3', 4]);
  });
});

it.each(['books', 'prizes'])(
  'the field resolver %s has an entry for each parent',
  async (field) => {
    const { ask } = await open();
    const { authors } = await ask(`{ authors { ${field} } }`);
    expect(authors.map((author: any) => author[field][0])).toEqual(['1', '2']);
    expect(await ask(`query Again { authors { id ${field} } }`)).toMatchObject({ authors });
    expect(loads).toBe(2);
  },
);
