package orchestrator_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func TestABacklogOfLocalTasksWaitsInTheHistoryAndHoldsUpNoOtherActivity(t *testing.T) {
	r, config := newRig(t), small
	config.LocalConcurrency = 2 // so 32 fit in memory
	const count = 320
	slow, quick := durable.NewActivity[int, int]("slow").Local(), durable.NewOrchestration[int, int]("quick")
	release, ran := make(chan struct{}), new(sync.Map)
	var repeats atomic.Int32
	r.Orchestrator(config, oneStep.Bind(slow.Call), quick.Bind(step.Local().Call),
		step.Bind(func(_ context.Context, n int) (int, error) { return n, nil }),
		slow.Bind(func(_ context.Context, n int) (int, error) {
			if _, again := ran.LoadOrStore(n, true); again {
				repeats.Add(1)
			}
			<-release
			return n, nil
		}))
	for n := range count {
		r.publish("start.one-step.n"+strconv.Itoa(n), strconv.Itoa(n))
	}
	require.Equal(t, 7, result(r, testenv.Start(r.Env, quick, 7)))
	close(release)
	for n := range count {
		require.Equal(t, n, result(r, client.Attach(r.Client, oneStep, "n"+strconv.Itoa(n))))
	}
	require.Zero(t, repeats.Load())
}

func TestMoreBriefTimersThanFitInMemoryAllFire(t *testing.T) {
	r := newRig(t)
	many := durable.NewOrchestration[int, int]("many")
	r.Orchestrator(small, many.Bind(func(ctx *durable.Context, count int) (int, error) {
		for range count {
			ctx.After(100 * time.Millisecond)
		}
		return count, nil // it completes once they have all fired
	}))
	require.Equal(t, 20_100, result(r, testenv.Start(r.Env, many, 20_100)))
}

func TestTenTimesMoreStartsThanFitInMemoryWaitInTheInbox(t *testing.T) {
	const window = 512 // starts that a partition works on
	r := newRig(t)
	count := 10 * window * small.Partitions
	r.Orchestrator(small, oneStep.Bind(func(_ *durable.Context, n int) (int, error) { return n, nil }))
	unjam := r.jam(r.hub.History)
	require.NoError(t, load.Each(r.Ctx, count, 1000, func(ctx context.Context, n int) error {
		_, err := r.hub.Intake.Write(ctx, &nats.Msg{Subject: r.hub.Of("start.one-step.n" + strconv.Itoa(n)), Data: []byte("1")})
		return err
	}))
	r.Until("all are routed", func() bool { return r.count(r.hub.Inbox, ">") == count })
	var taken int
	r.Until("the windows are full", func() bool {
		taken = 0
		for consumer := range r.hub.Inbox.ListConsumers(r.Ctx).Info() {
			taken += int(consumer.Delivered.Consumer)
		}
		return taken >= window*small.Partitions/2
	})
	require.LessOrEqual(t, taken, 2*window*small.Partitions, "a window and one pull each")

	unjam()
	r.Until("all have run", func() bool { return r.count(r.hub.History, ">") >= count })
	ended, err := r.Client.List(r.Ctx, client.Filter{Status: events.Completed})
	require.NoError(t, err)
	require.Len(t, ended, count)
}
