#!/usr/bin/env bash
# Starts 1,000 instances on three workers under Compose, kills a worker and scales to one while they run,
# and checks that all complete and that every worker took a share.
#
# It needs Docker with Compose, and the nats CLI. It uses a project, a volume and a port of its own, and
# removes them. COMPOSE picks the command: "docker compose" or "docker-compose".
set -euo pipefail
cd "$(dirname "$0")/.."

readonly project=durajet-drill-$$ instances=1000 patience=180
# Ten attempts, two seconds apart: the workers have work before, during and after the faults.
readonly input='{"failures": 9, "retry": {"firstInterval": "2s", "maxAttempts": 10}}'

fail() {
  echo "FAIL: $*" >&2
  exit 1
}

# await WHAT COMMAND... repeats the command until it succeeds.
await() {
  local what=$1 deadline=$((SECONDS + patience))
  shift
  until "$@"; do
    ((SECONDS < deadline)) || fail "gave up waiting until $what"
    sleep 0.5
  done
}

compose() { $COMPOSE --project-name "$project" "$@"; }
publish() { nats --no-context --server "$server" pub --jetstream --quiet "$@"; }
request() { nats --no-context --server "$server" request --raw "$@"; }

running_workers() { docker ps --quiet --filter "label=com.docker.compose.project=$project" --filter label=com.docker.compose.service=worker; }
is_healthy() { [[ $(docker inspect --format '{{.State.Health.Status}}' "$1") == healthy ]]; }
attempts_of() { docker logs "$1" 2>&1 | grep -c 'activity ran' || true; }
has_share() { (($(attempts_of "$1") >= instances / 10)); }

count_statuses() { request --count "$instances" 'durajet.demo.api.status.drill-{{Count}}' '' | grep -c "$1" || true; }
all_completed() { (($(count_statuses '"status":"Completed".*"output":{"attempts":10}') == instances)); }

clean_up() {
  local code=$?
  ((code == 0)) || compose logs --tail 20 >&2 || true
  compose down --volumes
  # By name, because "down --rmi local" misses the images of some builders.
  for image in $(docker images --format '{{.Repository}}' --filter "reference=$project-*" --filter "reference=${project}_*"); do
    docker rmi "$image" >/dev/null
  done
  exit "$code"
}

command -v nats >/dev/null || fail "install the nats CLI: go install github.com/nats-io/natscli/nats@v0.5.0"
if [[ -z ${COMPOSE:-} ]]; then
  if docker compose version >/dev/null 2>&1; then COMPOSE="docker compose"; else COMPOSE=docker-compose; fi
fi
# Port 0 lets Docker pick a free one. At debug level a worker logs each attempt.
export NATS_PORT=0 UI_PORT=0 DURAJET_LOG_LEVEL=debug
trap clean_up EXIT

compose up --detach --build --scale worker=3
for container in $(compose ps --quiet); do
  await "$container is healthy" is_healthy "$container"
done
server=nats://$(compose port nats 4222)
# shellcheck disable=SC2207 # container ids have no spaces
workers=($(running_workers))
((${#workers[@]} == 3)) || fail "${#workers[@]} workers run, not 3"

began=$SECONDS
publish --count "$instances" 'durajet.demo.start.flaky.drill-{{Count}}' "$input" >/dev/null
echo "published $instances starts"
for worker in "${workers[@]}"; do
  await "worker $worker has taken a share" has_share "$worker"
done

docker kill "${workers[0]}" >/dev/null
echo "killed worker ${workers[0]}"
for worker in "${workers[@]}"; do
  echo "worker $worker has run $(attempts_of "$worker") attempts"
done
compose up --detach --no-recreate --scale worker=1
(($(running_workers | wc -l) == 1)) || fail "scaling did not leave one worker"
running=$(count_statuses '"status":"Running"')
((running > 0)) || fail "no instance was running after the scaling, so it tested nothing"
echo "scaled to 1 worker with at least $running instances running"

await "all instances have completed" all_completed
echo "PASS: $instances of $instances completed, each in 10 attempts, in $((SECONDS - began)) s"
