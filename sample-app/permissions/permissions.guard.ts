import {
  applyDecorators,
  ForbiddenException,
  Injectable,
  UseGuards,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { callerOf, type Permission } from './accounts.js';
import { PermissionsService } from './permissions.service.js';

const Needed = Reflector.createDecorator<Permission>();

@Injectable()
export class PermissionsGuard implements CanActivate {
  constructor(
    private readonly reflector: Reflector,
    private readonly permissions: PermissionsService,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const user = callerOf(context);
    const needed = this.reflector.get(Needed, context.getHandler());
    if ((await this.permissions.of(user)).includes(needed)) return true;
    throw new ForbiddenException(`${user} lacks the permission ${needed}`);
  }
}

/** Lets only callers with this permission use a route. */
export const Requires = (permission: Permission): MethodDecorator =>
  applyDecorators(Needed(permission), UseGuards(PermissionsGuard));
