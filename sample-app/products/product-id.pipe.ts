import { Injectable, NotFoundException, type PipeTransform } from '@nestjs/common';
import { MAX_INTEGER } from '../database/schema.js';

export const isProductId = (id: number): boolean => id >= 1 && id <= MAX_INTEGER;

export function noSuchProduct(): never {
  throw new NotFoundException('There is no such product');
}

/** Turns away a number that no product can have, before the database chokes on it. */
@Injectable()
export class ProductIdPipe implements PipeTransform<number, number> {
  transform(id: number): number {
    return isProductId(id) ? id : noSuchProduct();
  }
}
