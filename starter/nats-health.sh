#!/bin/sh
# The health check of a NATS container. A server that has met a full disk writes nothing more until it is
# restarted, so once there is room this ends it, and Docker starts it again.

has_room() { [ "$(df -Pk /data | awk 'END { print $4 }')" -ge 8192 ]; }

wget -q -O /dev/null http://127.0.0.1:8222/healthz && exit 0

# BusyBox's wget does not show the reason for a failure.
answer=$(printf 'GET /healthz?details=true HTTP/1.0\r\n\r\n' | nc 127.0.0.1 8222)
echo "$answer" | tail -n 1
case $answer in
  *'no space left'* | *'JetStream not enabled'*) has_room && kill 1 ;;
esac
exit 1
