import { NestFactory } from '@nestjs/core';
import { AppModule } from './app.module.js';
import { readConfig } from './config.js';
import { welcome } from './welcome.js';

const config = readConfig(process.env);
const app = await NestFactory.create(AppModule.register(config), {
  logger: ['fatal', 'error', 'warn'],
});
app.enableShutdownHooks();
await app.listen(config.port, config.host);
console.log(welcome(await app.getUrl(), config));
