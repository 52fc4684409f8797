# Put POSTGRES_PASSWORD and any VACANCY_ settings in .env: see docs/deployment.md.
name: vacancy

x-vacancy: &vacancy
  build: .
  restart: unless-stopped
  env_file: [{path: .env, required: false}]
  environment:
    VACANCY_URL: ${VACANCY_URL:-http://localhost:8000}
    VACANCY_DATABASE_URL: postgres://vacancy@postgres/vacancy
    VACANCY_REDIS_URL: redis://redis
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  volumes: [data:/data]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  migrate:
    <<: *vacancy
    command: vacancy-manage migrate
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *vacancy
    command: gunicorn --config python:apps.site.gunicorn --bind 0.0.0.0:8000
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *vacancy
    command: celery --quiet --app apps.site.celery worker --queues small --concurrency 2

  worker-large:
    <<: *vacancy
    command: celery --quiet --app apps.site.celery worker --queues large --concurrency 1

  beat:
    <<: *vacancy
    command: celery --quiet --app apps.site.celery beat

  # It holds only reminders of work that the database records, so it needs no volume.
  redis:
    image: redis:7
    command: redis-server --save ""
    restart: unless-stopped

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: vacancy
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, vacancy]
      interval: 2s
      retries: 30

volumes:
  data:
  database:
