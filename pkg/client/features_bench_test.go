package client_test

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// The benchmarks here time one use of a feature after another, on a server that syncs every write.

// timed serves the bindings, with a job that fails on the input "fail", and times use.
func timed(b *testing.B, bindings []durable.Binding, use func(*workshop), options ...client.Option) {
	b.Helper()
	w := &workshop{Env: testenv.Serve(b, append(append(orchestrations(), bindings...), job.Bind(func(_ context.Context, name string) (string, error) {
		if name == "fail" {
			return "", errOutOfOrder
		}
		return name, nil
	}))...)}
	w.Ctx = b.Context()
	w.useClient(options...)
	for use(w); b.Loop(); {
		use(w)
	}
}

// timedPlan times plan from its start to its end.
func timedPlan(b *testing.B, end events.Phase, bindings []durable.Binding, options ...client.Option) {
	b.Helper()
	timed(b, bindings, func(w *workshop) { w.endsAs(end, testenv.Start(w.Env, plan, "")) }, options...)
}

func (w *workshop) endsAs(end events.Phase, run *client.Run[string]) {
	status, err := run.Wait(w.Ctx)
	require.NoError(w.T, err)
	require.Equal(w.T, end, status.Phase)
}

// opened returns the id of one instance that a whole benchmark uses.
func opened[In, Out any](w *workshop, id *string, o durable.Orchestration[In, Out]) string {
	if *id == "" {
		*id = begin(w, o)
	}
	return *id
}

func with(bindings ...durable.Binding) []durable.Binding { return bindings }

func BenchmarkStart(b *testing.B) {
	for _, c := range []struct {
		name    string
		options []client.StartOption
	}{
		{"plain", nil},
		{"scheduled", []client.StartOption{client.WithStartAt(time.Now())}},
		{"with-event", []client.StartOption{client.WithEvent(note, "a")}},
		{"reuse", []client.StartOption{client.WithID("again"), client.WithReuse()}},
		{"tags", []client.StartOption{client.WithTags(map[string]string{"team": "blue", "city": "Oslo"})}},
	} {
		b.Run(c.name, func(b *testing.B) {
			timed(b, nil, func(w *workshop) { w.endsAs(events.Completed, testenv.Start(w.Env, echo, "", c.options...)) })
		})
	}
}

func BenchmarkSuspendAndResume(b *testing.B) {
	var id string
	timed(b, nil, func(w *workshop) {
		w.order(w.Client.Suspend, opened(w, &id, collect))
		w.order(w.Client.Resume, id)
	})
}

func BenchmarkFailAndRewind(b *testing.B) {
	timed(b, with(planOf("a", "fail")), func(w *workshop) {
		run := testenv.Start(w.Env, plan, "")
		w.endsAs(events.Failed, run)
		w.order(w.Client.Rewind, run.ID)
		w.endsAs(events.Failed, run)
	})
}

// BenchmarkCancel also reports how long a cancel takes to reach a child's running activity.
func BenchmarkCancel(b *testing.B) {
	hang, child := newHanging(), durable.NewOrchestration[string, string]("child")
	close(hang.release)
	var slowest time.Duration
	timed(b, with(hang.binding(), plan.Bind(child.Call), child.Bind(hang.Call)), func(w *workshop) {
		id := begin(w, plan)
		receive(w.Env, "the activity runs", hang.started)
		began := time.Now()
		w.order(w.Client.Cancel, id)
		receive(w.Env, "the activity is cancelled", hang.cancelled)
		slowest = max(slowest, time.Since(began))
	})
	b.ReportMetric(slowest.Seconds()*1000, "worst-ms-to-reach")
}

func BenchmarkSaga(b *testing.B) { timedPlan(b, events.Failed, with(sagaOf("a", "b", "fail"))) }

func BenchmarkCustomStatus(b *testing.B) {
	timedPlan(b, events.Completed, with(plan.Bind(func(ctx *durable.Context, _ string) (string, error) { return "", durable.SetStatus(ctx, "a") })))
}

func BenchmarkDetachedChild(b *testing.B) {
	timedPlan(b, events.Completed, with(plan.Bind(echo.StartDetached)))
}

func BenchmarkSend(b *testing.B) {
	var id string
	sender := plan.Bind(func(ctx *durable.Context, to string) (string, error) {
		_, err := add.Send(ctx, to, 1).Await(ctx)
		return "", err
	})
	timed(b, with(sender), func(w *workshop) { w.endsAs(events.Completed, testenv.Start(w.Env, plan, opened(w, &id, counter))) })
}

func BenchmarkSaveProgressTenTimes(b *testing.B) {
	save := durable.NewActivity[string, string]("save")
	timedPlan(b, events.Completed, with(plan.Bind(save.Call), save.Bind(func(ctx context.Context, _ string) (_ string, err error) {
		for i := range 10 {
			err = errors.Join(err, activity.SaveProgress(ctx, i))
		}
		return "", err
	})))
}

func BenchmarkQuery(b *testing.B) {
	var id string
	timed(b, with(accountBinding(nil)), func(w *workshop) { w.balanceOf(opened(w, &id, account)) })
}

func BenchmarkUpdate(b *testing.B) {
	for name, waiters := range map[string]int{"alone": 0, "with-100-until": 100} {
		b.Run(name, func(b *testing.B) {
			var id string
			timed(b, with(account.Bind(func(ctx *durable.Context, sum int) (int, error) {
				deposit.Handle(ctx, checkDeposit, func(_ *durable.Context, amount int) (int, error) { sum += amount; return sum, nil })
				for range waiters {
					durable.Go(ctx, func(ctx *durable.Context) (int, error) { return 0, ctx.Until(func() bool { return sum < 0 }) })
				}
				return add.Wait(ctx)
			})), func(w *workshop) { w.deposit(opened(w, &id, account), 1) })
		})
	}
}

func BenchmarkHooks(b *testing.B) {
	codec, err := aesgcm.New(bytes.Repeat([]byte{1}, aesgcm.KeySize))
	require.NoError(b, err)
	steps := planOf("a", "b", "c")
	b.Run("none", func(b *testing.B) { timedPlan(b, events.Completed, with(steps)) })
	b.Run("codec", func(b *testing.B) {
		timedPlan(b, events.Completed, with(steps, durable.UseCodec(codec)), client.WithCodec(codec))
	})
	b.Run("interceptors", func(b *testing.B) {
		timedPlan(b, events.Completed,
			with(steps, durable.Intercept(func(ctx context.Context, next func(context.Context) error) error { return next(ctx) })),
			client.WithInterceptor(func(ctx context.Context, _ client.Call, next func(context.Context) error) error { return next(ctx) }))
	})
}
