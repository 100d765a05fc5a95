import { Controller, Delete, Get, HttpCode, Param, Put } from '@nestjs/common';
import { IsIn } from 'class-validator';
import { Cached } from 'nestjs-breakwater';
import { Caller, PERMISSIONS, USERS, type Permission, type User } from './accounts.js';
import { Requires } from './permissions.guard.js';
import { PermissionsService, tagsOfUser } from './permissions.service.js';

class Grant {
  @IsIn(USERS) user!: User;
  @IsIn(PERMISSIONS) permission!: Permission;
}

@Controller()
export class PermissionsController {
  constructor(private readonly permissions: PermissionsService) {}

  /** Without `public`, a route's entries belong to the caller. */
  @Get('me')
  @Cached({ name: 'me', tags: tagsOfUser })
  async me(@Caller() user: User): Promise<{ user: User; permissions: string[] }> {
    return { user, permissions: await this.permissions.of(user) };
  }

  @Put('users/:user/permissions/:permission')
  @HttpCode(204)
  @Requires('permissions:write')
  grant(@Param() { user, permission }: Grant): Promise<void> {
    return this.permissions.grant(user, permission);
  }

  @Delete('users/:user/permissions/:permission')
  @HttpCode(204)
  @Requires('permissions:write')
  revoke(@Param() { user, permission }: Grant): Promise<void> {
    return this.permissions.revoke(user, permission);
  }
}
