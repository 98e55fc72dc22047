package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/traceparent"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

const secret = "card 4111"

var (
	charge   = durable.NewActivity[string, string]("charge")
	note     = durable.NewActivity[string, string]("note")
	order    = durable.NewOrchestration[string, string]("order")
	shipping = durable.NewOrchestration[string, string]("shipping")
	approved = durable.NewEvent[string]("approved")
)

type traced struct {
	*testenv.Env
	provider *sdk.TracerProvider
	exported *tracetest.InMemoryExporter
}

func newTraced(t *testing.T) traced {
	t.Parallel()
	exported := tracetest.NewInMemoryExporter()
	r := traced{testenv.New(t), sdk.NewTracerProvider(sdk.WithSyncer(exported)), exported}
	r.Worker(worker.Config{Traces: r.provider}, r.code()...)
	return r
}

func (r traced) code() []durable.Binding {
	return []durable.Binding{
		charge.Bind(func(ctx context.Context, card string) (string, error) {
			if activity.Info(ctx).Number == 1 {
				return "", errors.New("declined: " + card)
			}
			_, span := r.provider.Tracer("shop").Start(ctx, "bank")
			span.End()
			return card, nil
		}),
		note.Bind(func(ctx context.Context, _ string) (string, error) { return traceparent.Of(ctx), nil }),
		shipping.Bind(note.Local().Call),
		order.Bind(func(ctx *durable.Context, card string) (string, error) {
			if _, err := charge.WithRetry(retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 2}).Call(ctx, card); err != nil {
				return "", err
			}
			if _, err := approved.Wait(ctx); err != nil {
				return "", err
			}
			return shipping.Call(ctx, card)
		}),
	}
}

func (r traced) orchestrator() *testenv.Process {
	return r.Orchestrator(orchestrator.Config{Partitions: 2, Traces: r.provider}, r.code()...)
}

func (r traced) named(name string) tracetest.SpanStubs {
	return slices.DeleteFunc(r.exported.GetSpans(), func(s tracetest.SpanStub) bool { return s.Name != name })
}

// ancestry names a span, its parent, and so on.
func (r traced) ancestry(span tracetest.SpanStub) []string {
	for _, parent := range r.exported.GetSpans() {
		if parent.SpanContext.SpanID() == span.Parent.SpanID() {
			return append([]string{span.Name}, r.ancestry(parent)...)
		}
	}
	return []string{span.Name}
}

// turnsOf gives the id of the first event of each stored turn.
func (r traced) turnsOf(id string) (firsts []string) {
	h, err := hub.Open(r.Ctx, r.Conn, testenv.Hub, hub.Options{})
	require.NoError(r.T, err)
	require.NoError(r.T, h.History.Scan(r.Ctx, h.OfInstance(hub.History, id), 1, func(msg *stream.Msg) error {
		batch, err := events.DecodeBatch(msg.Data)
		if len(batch) > 0 {
			firsts = append(firsts, batch[0].ID())
		}
		return err
	}))
	return firsts
}

func TestAnInstanceStaysInOneTraceThroughATakeoverAndRepeatsNoSpan(t *testing.T) {
	r := newTraced(t)
	first := r.orchestrator()
	ctx, request := r.provider.Tracer("shop").Start(r.Ctx, "request")
	run, err := client.Start(ctx, r.Client, order, secret)
	require.NoError(t, err)
	request.End()
	r.Until("the charge's turn has its span", func() bool { return len(r.named("turn order")) == 4 })
	first.Crash()
	r.orchestrator()
	_, err = client.Raise(r.Ctx, r.Client, run.ID, approved, secret)
	require.NoError(t, err)
	_, err = run.Result(r.Ctx)
	require.NoError(t, err)
	r.Until("the last span has ended", func() bool { return len(r.named("orchestration order")) > 0 })

	counts := map[string]int{}
	for _, span := range r.exported.GetSpans() {
		counts[span.Name]++
		assert.Equal(t, request.SpanContext().TraceID(), span.SpanContext.TraceID(), span.Name)
		assert.Contains(t, r.ancestry(span), "request")
		assert.NotContains(t, fmt.Sprint(span.Status, span.Events), secret)
		for _, a := range span.Attributes {
			assert.NotContains(t, fmt.Sprint(a.Value.AsInterface()), secret)
		}
	}
	assert.Equal(t, map[string]int{
		"request": 1, "orchestration order": 1, "turn order": 6, "activity charge": 2, "bank": 1,
		"orchestration shipping": 1, "turn shipping": 2, "activity note": 1,
	}, counts)
	for i, id := range r.turnsOf(run.ID) {
		assert.Contains(t, r.named("turn order")[i].Attributes, attribute.String("durajet.event", id))
	}
	assert.Equal(t, []string{"bank", "activity charge", "turn order", "request"}, r.ancestry(r.named("bank")[0]))
	assert.Equal(t, []string{"activity note", "turn shipping", "turn order", "request"}, r.ancestry(r.named("activity note")[0]))
	attempts := r.named("activity charge")
	assert.Equal(t, []codes.Code{codes.Error, codes.Unset}, []codes.Code{attempts[0].Status.Code, attempts[1].Status.Code})
}

func TestEachWayToStartPassesATraceOn(t *testing.T) {
	r := newTraced(t)
	r.orchestrator()
	for i, msg := range []*nats.Msg{
		{Subject: "durajet.test.start.shipping.0"},
		{Subject: "durajet.test.api.start.shipping", Data: []byte(`{"id": "1"}`)},
	} {
		id := trace.TraceID{byte(i + 1)}.String()
		msg.Header = nats.Header{"Traceparent": {"00-" + id + "-00f067aa0ba902b7-01"}}
		_, err := r.Conn.RequestMsgWithContext(r.Ctx, msg)
		require.NoError(t, err)
		seen, err := client.Attach(r.Client, shipping, fmt.Sprint(i)).Result(r.Ctx)
		require.NoError(t, err)
		assert.Contains(t, seen, id, msg.Subject)
	}
}

func TestOnlyASampledStartHasSpans(t *testing.T) {
	r := newTraced(t)
	r.orchestrator()
	seen, err := testenv.Call(r.Env, shipping, "")
	require.NoError(t, err)
	assert.Empty(t, seen)

	id := trace.TraceID{1}.String()
	run, err := client.Start(traceparent.Into(r.Ctx, "00-"+id+"-00f067aa0ba902b7-00"), r.Client, shipping, "")
	require.NoError(t, err)
	seen, err = run.Result(r.Ctx)
	require.NoError(t, err)
	assert.Regexp(t, "^00-"+id+"-.{16}-00$", seen, "the decision not to sample reaches the activity")
	assert.Empty(t, r.exported.GetSpans())
}
