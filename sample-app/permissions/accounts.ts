import { createParamDecorator, UnauthorizedException, type ExecutionContext } from '@nestjs/common';
import type { IncomingMessage } from 'node:http';

export const USERS = ['alice', 'bob', 'carol'] as const;
export const PERMISSIONS = ['products:write', 'permissions:write'] as const;

export type User = (typeof USERS)[number];
export type Permission = (typeof PERMISSIONS)[number];

/** Stands in for real authentication: a user's token is their name. */
export function callerOf(context: ExecutionContext): User {
  const { authorization = '' } = context.switchToHttp().getRequest<IncomingMessage>().headers;
  const token = /^bearer +(\w+)$/.exec(authorization.toLowerCase())?.[1];
  const user = USERS.find((name) => name === token);
  if (!user)
    throw new UnauthorizedException(`Send 'Authorization: Bearer NAME', as ${USERS.join(' or ')}`);
  return user;
}

export const Caller = createParamDecorator((_: unknown, context) => callerOf(context));
