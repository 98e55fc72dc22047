// Package traceparent moves a W3C trace context between a context.Context and its text.
package traceparent

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Header is its name in a message.
const Header = "traceparent"

// Of spells the span of ctx, or is empty if there is none.
func Of(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Header]
}

// Into makes the span that text names the parent of those that start from the result. Malformed text is ignored.
func Into(ctx context.Context, text string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Header: text})
}
