# Laid over configs/docker-compose.cluster.yml. The roles run the harness's workload, only the harness restarts
# anything, and the servers keep their data where the harness can fill the disk.

x-node: &node
  restart: "no"
  # Docker would ask the outside world for the name of a node that is down.
  dns: 127.0.0.1

x-role: &role
  <<: *node
  volumes: ["${CHAOS_DIR}/ledger.jsonl:/ledger.jsonl"]

x-nats: &nats
  <<: *node
  user: "${CHAOS_USER}"
  healthcheck: { interval: 1h } # the harness runs it after a full disk, and each check costs a process

services:
  nats-1: { <<: *nats, volumes: ["${CHAOS_DIR}/nats-1:/data"] }
  nats-2: { <<: *nats, volumes: ["${CHAOS_DIR}/nats-2:/data"] }
  nats-3: { <<: *nats, volumes: ["${CHAOS_DIR}/nats-3:/data"] }
  orchestrator:
    <<: *role
    image: ${CHAOS_IMAGE}
    environment: { CHAOS_ROLE: orchestrator, CHAOS_LEDGER: /ledger.jsonl }
  worker:
    <<: *role
    image: ${CHAOS_IMAGE}
    environment: { CHAOS_ROLE: worker, CHAOS_LEDGER: /ledger.jsonl }
