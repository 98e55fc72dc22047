# Two images, chosen with --target: orchestrator and worker.

FROM golang:1.26-alpine AS build
WORKDIR /src
COPY . .
# Built from vendor/, so that the build needs no access to Durajet's repository.
RUN test -d vendor || { echo 'Run "go mod vendor" first.' >&2; exit 1; }
# timetzdata: the images have no zone files, and schedules name time zones.
RUN CGO_ENABLED=0 go build -trimpath -tags timetzdata -ldflags='-s -w' -o /out/ ./cmd/orchestrator ./cmd/worker

FROM scratch AS base
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
ENV DURAJET_HEALTH=:8080

FROM base AS orchestrator
COPY --from=build /out/orchestrator /
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["/orchestrator", "--check-health"]
ENTRYPOINT ["/orchestrator"]

FROM base AS worker
COPY --from=build /out/worker /
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["/worker", "--check-health"]
ENTRYPOINT ["/worker"]
