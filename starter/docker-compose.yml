# The hub "shop": docker compose up --build --scale worker=3

x-role: &role
  environment:
    NATS_URL: nats://nats:4222
    DURAJET_LOG_LEVEL: ${DURAJET_LOG_LEVEL:-info}
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    OTEL_EXPORTER_OTLP_HEADERS: ${OTEL_EXPORTER_OTLP_HEADERS:-}
  depends_on:
    nats:
      condition: service_healthy
  restart: unless-stopped
  # Longer than the 25 s that running activities have to finish.
  stop_grace_period: 30s

services:
  nats:
    image: nats:2.15-alpine
    command: [--config, /etc/nats/nats-server.conf, --addr, 0.0.0.0]
    ports:
      # The server asks for no credentials, so only this machine may reach it.
      - 127.0.0.1:${NATS_PORT:-4222}:4222
    volumes:
      - ./nats.conf:/etc/nats/nats-server.conf:ro
      - ./nats-health.sh:/etc/nats/health.sh:ro
      - nats-data:/data
    healthcheck:
      test: [CMD, sh, /etc/nats/health.sh]
      interval: 2s
      timeout: 5s
      start_period: 1m
    restart: unless-stopped
    stop_grace_period: 30s

  orchestrator:
    <<: *role
    build:
      context: .
      target: orchestrator

  worker:
    <<: *role
    build:
      context: .
      target: worker

volumes:
  nats-data:
