import { Module } from '@nestjs/common';
import { PricesModule } from '../prices/prices.module.js';
import { ViewsController } from './views.controller.js';

@Module({ imports: [PricesModule], controllers: [ViewsController] })
export class ViewsModule {}
