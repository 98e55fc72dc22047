package service_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

var (
	document = durable.NewOrchestration[string, string]("document")
	shout    = durable.NewActivity[string, string]("shout")
	length   = durable.NewQuery[int, int]("length")
	finish   = durable.NewUpdate[string, int]("finish")
)

// documentCode uses all that takes a subject of its own: parcels, progress, a query and an update.
func documentCode() []durable.Binding {
	return []durable.Binding{
		shout.Bind(func(ctx context.Context, text string) (string, error) {
			if begun, err := activity.Progress[bool](ctx); err != nil || !begun {
				return "", errors.Join(errors.New("not yet"), activity.SaveProgress(ctx, true))
			}
			return strings.ToUpper(text), nil
		}),
		document.Bind(func(ctx *durable.Context, text string) (string, error) {
			text, err := shout.WithRetry(retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 2}).Call(ctx, text)
			finished := err != nil
			length.Handle(ctx, func(int) (int, error) { return len(text), nil })
			finish.Handle(ctx, nil, func(_ *durable.Context, more string) (int, error) {
				text, finished = text+more, true
				return len(text), nil
			})
			return text, errors.Join(err, ctx.Until(func() bool { return finished }))
		}),
	}
}

// useEveryFeature is what a program with the Go client can do beyond starts and waits.
func useEveryFeature(t *testing.T, app *testenv.Env) {
	ctx, c, large := app.Ctx, app.Client, strings.Repeat("a", events.MaxInline+200<<10)
	notices := must(must(jetstream.New(app.Conn)).CreateConsumer(ctx, "DURAJET_demo_NOTICES", jetstream.ConsumerConfig{Durable: "audit"}))
	run := testenv.Start(app, document, large)
	require.NoError(t, must(notices.Next(jetstream.FetchContext(ctx))).DoubleAck(ctx))
	app.UntilRecorded(run.ID, events.TaskCompleted, 1)
	assert.Equal(t, len(large), must(client.Query(ctx, c, run.ID, length, 0)))
	assert.True(t, must(c.Suspend(ctx, run.ID, "")).Decided)
	assert.True(t, must(c.Resume(ctx, run.ID, "")).Decided)
	assert.Equal(t, 2*len(large), must(client.Update(ctx, c, run.ID, finish, large)))
	assert.True(t, must(run.Result(ctx)) == strings.ToUpper(large)+large)
	_, err := c.Rewind(ctx, run.ID, "")
	require.Error(t, err, "it has not failed")
	require.NotErrorIs(t, err, nats.ErrPermissionViolation)
	assert.Equal(t, 1, must(c.Purge(ctx, run.ID)))
	app.Until("the overview has both roles", func() bool {
		overview := must(c.Overview(ctx))
		return len(overview.Workers) == 1 && len(overview.Orchestrators) == 1
	})
}

func TestTheGoClientNamesADenial(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.serve("demo")
	c := must(client.Open(s.ctx, s.env("demo-worker").Conn, "demo"))
	_, startErr := client.Start(s.ctx, c, document, "")
	_, queryErr := client.Query(s.ctx, c, "a", length, 0)
	_, updateErr := client.Update(s.ctx, c, "a", finish, "")
	_, waitErr := c.Wait(s.ctx, "a")
	_, listErr := c.List(s.ctx, client.Filter{})
	for i, err := range []error{startErr, queryErr, updateErr, waitErr, listErr} {
		assert.ErrorIs(t, err, nats.ErrPermissionViolation, i)
	}
}
