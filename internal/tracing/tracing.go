// Package tracing makes the spans of instances that were started with a traceparent.
//
// A span of a turn is made once the turn is stored, so neither a replay nor a refused turn has one. Its parent is
// the start's, which is in the history: whoever owns the instance next needs nothing else to stay in the trace.
package tracing

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/traceparent"
	"github.com/durajet/durajet/pkg/events"
)

// No attribute holds a payload, or an error's message, which can quote one.
const (
	hubKey      = attribute.Key("durajet.hub")
	instanceKey = attribute.Key("durajet.instance")
	statusKey   = attribute.Key("durajet.status")
	eventsKey   = attribute.Key("durajet.events")
	eventKey    = attribute.Key("durajet.event")
	attemptKey  = attribute.Key("durajet.attempt")
	outcomeKey  = attribute.Key("durajet.outcome")
)

// Tracer makes the spans of one role.
type Tracer struct {
	tracer trace.Tracer
	hub    attribute.KeyValue
}

// New takes the global provider if it is given none.
func New(provider trace.TracerProvider, hub string) Tracer {
	if provider == nil {
		provider = otel.GetTracerProvider()
	}
	return Tracer{provider.Tracer("github.com/durajet/durajet"), hubKey.String(hub)}
}

// Turn is an instance.Process's Trace. The turn that ends an instance also gives the span of its whole life.
func (t Tracer) Turn(turn instance.Stored) string {
	started, phase := turn.State.Started, turn.State.Phase()
	parent := traceparent.Into(context.Background(), started.Trace)
	if !trace.SpanContextFromContext(parent).IsValid() {
		return ""
	}
	about := trace.WithAttributes(t.hub, instanceKey.String(started.Instance), statusKey.String(string(phase)))
	ctx, span := t.tracer.Start(parent, "turn "+started.Name, trace.WithTimestamp(turn.Began), about)
	if span.IsRecording() && len(turn.Events) > 0 {
		span.SetAttributes(eventKey.String(turn.Events[0].ID()), eventsKey.StringSlice(typesOf(turn.Events)))
	}
	end(span, phase == events.Blocked, string(phase))
	if phase.Final() {
		_, life := t.tracer.Start(parent, "orchestration "+started.Name, trace.WithTimestamp(turn.State.CreatedAt()), about)
		end(life, phase == events.Failed, string(phase))
	}
	return traceparent.Of(ctx)
}

// typesOf names each type once, since a turn can have any number of events.
func typesOf(turn []*events.Event) (types []string) {
	for _, e := range turn {
		if !slices.Contains(types, e.Type.Short()) {
			types = append(types, e.Type.Short())
		}
	}
	return types
}

// Attempt is an attempt.Observer.
func (t Tracer) Attempt(ctx context.Context, task *events.Event) (context.Context, func(attempt.Outcome)) {
	if task.Trace == "" {
		return ctx, nil
	}
	ctx, span := t.tracer.Start(traceparent.Into(ctx, task.Trace), "activity "+task.Name, trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(t.hub, instanceKey.String(task.Instance), eventKey.String(task.ID()), attemptKey.Int(task.Attempt)))
	return ctx, func(outcome attempt.Outcome) {
		span.SetAttributes(outcomeKey.String(string(outcome)))
		end(span, outcome == attempt.Failed || outcome == attempt.TimedOut || outcome == attempt.Panicked, string(outcome))
	}
}

func end(span trace.Span, failed bool, how string) {
	if failed {
		span.SetStatus(codes.Error, how)
	}
	span.End()
}
