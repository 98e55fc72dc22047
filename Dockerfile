# Three images, chosen with --target: orchestrator, worker and ui.

FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# timetzdata: the images have no zone files, and schedules name time zones.
RUN CGO_ENABLED=0 go build -trimpath -tags timetzdata -ldflags='-s -w' -o /out/ ./cmd/orchestrator ./cmd/worker ./cmd/durajet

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

FROM base AS ui
COPY --from=build /out/durajet /
ENV DURAJET_UI=:8233
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["/durajet", "ui", "--check-health"]
ENTRYPOINT ["/durajet", "ui"]
