# The orchestrator's settings, at their defaults; docs/configuration.md explains them.
# Flags and DURAJET_* variables override this file.

server: nats://127.0.0.1:4222
hub: # empty means the hub that the program names

# One way to sign in, if NATS asks for one. Keep secrets in the environment.
creds:
nkey:
user:
password:
token:

tls-ca:
tls-cert:
tls-key:

payload-keys: # a file; empty means that payloads are not encrypted

health: # such as "127.0.0.1:8080"; empty means off
log-level: info
log-format: text

replicas: 0 # 3 on a cluster, else 1
drain-timeout: 25s

partitions: 0 # the hub's own count; 16 for a new hub
cache-mb: 128
turn-timeout: 5s
max-events: 200000
local-concurrency: 1000
retention: forever
