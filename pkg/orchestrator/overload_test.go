package orchestrator_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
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
	const window, count = 512, 5120 // a partition works on a window of starts
	r := newSerialRig(t)
	var starts []*nats.Msg
	for n := 0; len(starts) < count; n++ {
		if id := strconv.Itoa(n); hub.PartitionOf(id, small.Partitions) == 0 {
			starts = append(starts, &nats.Msg{Subject: r.hub.Of("start.one-step", id), Data: []byte("1")})
		}
	}
	_, err := r.hub.Intake.Write(r.Ctx, starts...)
	require.NoError(t, err)
	hasAll := func(s *stream.Stream) func() bool {
		return func() bool { info, err := s.Info(r.Ctx); return err == nil && info.State.LastSeq >= count }
	}
	unjam := r.jam(r.hub.History)
	r.Orchestrator(small, oneStep.Bind(func(_ *durable.Context, n int) (int, error) { return n, nil }))
	r.Until("all are routed", hasAll(r.hub.Inbox))
	var taken int
	r.Until("the window is filling", func() bool {
		taken = 0
		for consumer := range r.hub.Inbox.ListConsumers(r.Ctx).Info() {
			taken += int(consumer.Delivered.Consumer)
		}
		return taken >= window/2
	})
	require.LessOrEqual(t, taken, 2*window, "a window and a pull")

	unjam()
	r.Until("all have run", hasAll(r.hub.History))
	require.Equal(t, count, r.count(r.hub.History, ">"))
	require.Equal(t, 1, result(r, client.Attach(r.Client, oneStep, strings.TrimPrefix(starts[count-1].Subject, r.hub.Of("start.one-step.")))))
}
