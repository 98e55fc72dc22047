# Laid over configs/docker-compose.cluster.yml. The roles run the harness's workload, only the harness restarts
# them, and the servers keep their data where the harness can fill the disk.

x-node: &node
  # Docker would ask the outside world for the name of a node that is down.
  dns: 127.0.0.1

x-role: &role
  <<: *node
  restart: "no"
  volumes: ["${CHAOS_DIR}/ledger.jsonl:/ledger.jsonl"]

x-nats: &nats
  <<: *node
  user: "${CHAOS_USER}"
  restart: always # Docker takes any signal, such as a fault's SIGSTOP, for the stop of "unless-stopped"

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
