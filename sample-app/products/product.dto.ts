import { applyDecorators } from '@nestjs/common';
import { Transform } from 'class-transformer';
import { IsInt, Matches, Max, Min, ValidateIf } from 'class-validator';
import { MAX_INTEGER } from '../database/schema.js';

const trimmed = (value: unknown): unknown => (typeof value === 'string' ? value.trim() : value);

/** A whole number within bounds, which may arrive as text. */
export const IsWholeNumber = (min: number, max = MAX_INTEGER): PropertyDecorator =>
  applyDecorators(
    Transform(({ value }: { value: unknown }) =>
      typeof value === 'string' && /^\s*-?\d+\s*$/.test(value) ? Number(value) : value,
    ),
    IsInt(),
    Min(min),
    Max(max),
  );

const IsName = (): PropertyDecorator =>
  applyDecorators(
    Transform(({ value }) => trimmed(value)),
    Matches(/^\P{Cc}{1,200}$/u, { message: 'name must be one line of 1 to 200 characters' }),
  );

/** Unlike `@IsOptional()`, this still refuses null. */
const MayBeLeftOut = (): PropertyDecorator => ValidateIf((_, value) => value !== undefined);

export class NewProduct {
  @IsName() name!: string;
  @IsWholeNumber(0) priceCents!: number;
  @MayBeLeftOut() @IsWholeNumber(0) stock?: number;
}

export class ProductChange {
  @MayBeLeftOut() @IsName() name?: string;
  @MayBeLeftOut() @IsWholeNumber(0) priceCents?: number;
}

export class PageQuery {
  @IsWholeNumber(1, 10_000) page = 1;
  @IsWholeNumber(1, 100) size = 10;
}
