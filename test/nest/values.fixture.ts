import { Controller, Get, Injectable, NotFoundException, Param } from '@nestjs/common';
import { Exclude, Type } from 'class-transformer';
import { Cached, Invalidate } from 'nestjs-breakwater';

export const VALUES: Record<string, unknown> = {
  false: false,
  zero: 0,
  'empty text': '',
  'empty list': [],
  null: null,
  undefined: undefined,
  Date: new Date(1e12),
  BigInt: 2n ** 70n,
  Buffer: Buffer.from('abc'),
  Map: new Map([[1, { at: new Date(0) }]]),
  Set: new Set(['a', 1n]),
  'date-like text': '2020-01-02T03:04:05.000Z',
  digits: '007',
};

export class Account {
  name = 'ann';
  @Exclude() password = 'secret';
}

export class Team {
  @Type(() => Account) members = [new Account()];
  @Exclude() key = 'secret';
}

@Injectable()
export class Values {
  loads = 0;

  @Cached({ name: 'value' })
  async find(kind: string) {
    this.loads++;
    if (kind === 'missing') throw new NotFoundException('No such value');
    return VALUES[kind];
  }
}

@Controller()
export class Teams {
  loads = 0;

  @Get('teams/:id')
  @Cached({ name: 'team', identity: () => 'everyone' })
  async find(@Param('id') _id: string) {
    this.loads++;
    return new Team();
  }
}

/** All that a worker has of the cache. */
@Injectable()
export class Editor {
  @Invalidate({ name: 'value', key: (kind) => kind })
  async edit(_kind: string) {}
}
