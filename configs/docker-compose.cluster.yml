# The sample hub "demo" on three NATS servers, any one of which may be lost:
#
#   docker compose -f configs/docker-compose.cluster.yml up --build

x-nats: &nats
  image: nats:2.15-alpine
  command: [--config, /etc/nats/nats-server.conf, --addr, 0.0.0.0, --cluster, "nats://0.0.0.0:6222"]
  healthcheck:
    test: [CMD, sh, /etc/nats/health.sh]
    interval: 5s
    timeout: 5s
    start_period: 1m
  restart: unless-stopped
  stop_grace_period: 30s

x-mounts:
  - &config ./nats-cluster.conf:/etc/nats/nats-server.conf:ro
  - &health ./nats-health.sh:/etc/nats/health.sh:ro

x-role: &role
  environment:
    NATS_URL: nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
    DURAJET_REPLICAS: 3
    DURAJET_LOG_LEVEL: ${DURAJET_LOG_LEVEL:-info}
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    OTEL_EXPORTER_OTLP_HEADERS: ${OTEL_EXPORTER_OTLP_HEADERS:-}
  # Not service_healthy: a role must be able to start while one server is down, and it waits for a quorum itself.
  depends_on: [nats-1, nats-2, nats-3]
  restart: unless-stopped
  # Longer than the 25 s that running activities have to finish.
  stop_grace_period: 30s

# The servers ask for no credentials, so only this machine may reach their ports.
services:
  nats-1:
    <<: *nats
    environment: { SERVER_NAME: nats-1 }
    ports: ["127.0.0.1:${NATS_PORT_1:-4222}:4222"]
    volumes: [*config, *health, "nats-1:/data"]
    networks: { default: {}, routes: { aliases: [route-1] } }

  nats-2:
    <<: *nats
    environment: { SERVER_NAME: nats-2 }
    ports: ["127.0.0.1:${NATS_PORT_2:-4223}:4222"]
    volumes: [*config, *health, "nats-2:/data"]
    networks: { default: {}, routes: { aliases: [route-2] } }

  nats-3:
    <<: *nats
    environment: { SERVER_NAME: nats-3 }
    ports: ["127.0.0.1:${NATS_PORT_3:-4224}:4222"]
    volumes: [*config, *health, "nats-3:/data"]
    networks: { default: {}, routes: { aliases: [route-3] } }

  orchestrator:
    <<: *role
    build: { context: .., target: orchestrator }
    deploy: { replicas: 2 }

  worker:
    <<: *role
    build: { context: .., target: worker }
    deploy: { replicas: 3 }

networks:
  # The servers replicate over a network of their own.
  routes: { internal: true }

volumes:
  nats-1:
  nats-2:
  nats-3:
