import { Module } from '@nestjs/common';
import { ProductsModule } from '../products/products.module.js';
import { HomeController } from './home.controller.js';
import { HomeService } from './home.service.js';

@Module({ imports: [ProductsModule], controllers: [HomeController], providers: [HomeService] })
export class HomeModule {}
