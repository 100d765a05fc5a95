# Redis and PostgreSQL for the sample app. This file is untested: the tests start their own servers.
#
#   docker compose up --detach --wait
#   REDIS_URL=redis://127.0.0.1:6379 DATABASE_URL=postgres://shop:shop@127.0.0.1:5432/shop npm start
services:
  redis:
    image: redis:7
    ports: ['127.0.0.1:6379:6379']
    healthcheck:
      test: ['CMD', 'redis-cli', 'ping']
      interval: 2s
  postgres:
    image: postgres:17
    command: ['postgres', '-c', 'wal_level=logical']
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: shop
    ports: ['127.0.0.1:5432:5432']
    healthcheck:
      test: ['CMD', 'pg_isready', '--host', '127.0.0.1', '--username', 'shop']
      interval: 2s
      retries: 30
