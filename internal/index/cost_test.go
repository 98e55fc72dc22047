package index_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/bench"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

const spell = 3 * time.Second

// BenchmarkSeq5 gives the share of seq5's rate that is left beside each reader of the history. An iteration is
// a spell without the reader, two with it and one without, so that a machine that drifts favours neither.
func BenchmarkSeq5(b *testing.B) {
	for _, reader := range []struct {
		name  string
		start func(*testenv.Env) (stop func())
	}{{"index", builtHost}, {"index and page", browse}, {"notices", askForNotices}} {
		b.Run(reader.name, func(b *testing.B) {
			e := patient(b)
			e.Orchestrator(orchestrator.Config{}, bench.Bindings()...)
			e.Worker(worker.Config{}, bench.Bindings()...)
			rate := func() float64 {
				result, err := load.Driver{Engine: bench.Engine(e.Client, false)}.Run(e.Ctx, load.Workload{Kind: load.Seq5, Size: 512, Duration: spell})
				require.NoError(b, err)
				return result.PerSecond
			}
			rate()
			var without, with float64
			for b.Loop() {
				without += rate()
				stop := reader.start(e)
				with += rate() + rate()
				stop()
				without += rate()
			}
			b.ReportMetric(without/float64(2*b.N), "alone/s")
			b.ReportMetric(100*with/without, "%kept")
		})
	}
}

func builtHost(e *testenv.Env) (stop func()) {
	stop = host(e)
	overview(e)
	return stop
}

// browse asks for a page and an overview every second.
func browse(e *testenv.Env) (stop func()) {
	stopHost := builtHost(e)
	ctx, cancel := context.WithCancel(e.Ctx)
	var browsing sync.WaitGroup
	browsing.Go(func() {
		for ticks := time.Tick(time.Second); ctx.Err() == nil; <-ticks {
			pageOf(e, client.Filter{})
			overview(e)
		}
	})
	return func() {
		cancel()
		browsing.Wait()
		stopHost()
	}
}

// askForNotices makes a consumer that reads nothing, so that only producing them is measured.
func askForNotices(e *testenv.Env) (stop func()) {
	h := openHub(e)
	_, err := h.JS.CreateConsumer(e.Ctx, h.NoticeStream(), jetstream.ConsumerConfig{Durable: "bench"})
	require.NoError(e.T, err)
	return func() {
		require.NoError(e.T, h.JS.DeleteConsumer(e.Ctx, h.NoticeStream(), "bench"))
		time.Sleep(2 * time.Second) // the orchestrator looks once a second
	}
}
