package service

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/durajet/durajet/internal/config"
)

// noProvider is the global provider until a program sets its own.
var noProvider = otel.GetTracerProvider()

// ExportTraces sets a global provider that exports by OTLP, if the OTEL_* variables ask for one and the program
// has set none. stop sends what is left. A collector that cannot be used is logged, and never stops the work.
func ExportTraces(name string, log *slog.Logger) (stop func()) {
	variable := func(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv("OTEL_" + name))) }
	ofExporter := func(name string) string {
		return cmp.Or(variable("EXPORTER_OTLP_TRACES_"+name), variable("EXPORTER_OTLP_"+name))
	}
	stop = func() {}
	switch kind := variable("TRACES_EXPORTER"); {
	case otel.GetTracerProvider() != noProvider || variable("SDK_DISABLED") == "true" || kind == "none" || kind == "" && ofExporter("ENDPOINT") == "":
		return stop
	case kind != "" && kind != "otlp" || ofExporter("PROTOCOL") == "grpc":
		log.Error("no traces are exported: only OTLP over HTTP is built in; check OTEL_TRACES_EXPORTER and OTEL_EXPORTER_OTLP_PROTOCOL")
		return stop
	}
	report := func(err error) { log.Warn("cannot export traces", "error", config.Redact(err.Error())) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(report))
	ctx := context.Background()
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		report(err)
		return stop
	}
	self, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", name)), resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		report(err) // it has the rest
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(self))
	otel.SetTracerProvider(provider)
	return func() {
		ctx, cancel := context.WithTimeout(ctx, httpTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			report(err)
		}
	}
}
