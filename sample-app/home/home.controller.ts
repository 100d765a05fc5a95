import { Controller, Get } from '@nestjs/common';
import { HomeService, type Home } from './home.service.js';

@Controller()
export class HomeController {
  constructor(private readonly home: HomeService) {}

  @Get()
  page(): Promise<Home> {
    return this.home.page();
  }
}
