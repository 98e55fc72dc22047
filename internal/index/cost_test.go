//go:build unix

package index_test

import (
	"context"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/bench"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/metrics"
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
			var without, with spells
			new(spells).run(e)
			for b.Loop() {
				without.run(e)
				stop := reader.start(e)
				with.run(e)
				with.run(e)
				stop()
				without.run(e)
			}
			with.compare(b, &without)
		})
	}
}

// BenchmarkSeq5Watched is the same for metrics, a scrape each second and a page. The roles start anew for each spell.
func BenchmarkSeq5Watched(b *testing.B) {
	e := patient(b)
	var without, with spells
	run := func(into *spells, registerer prometheus.Registerer) {
		defer e.Orchestrator(orchestrator.Config{Metrics: registerer}, bench.Bindings()...).Stop()
		defer e.Worker(worker.Config{Metrics: registerer}, bench.Bindings()...).Stop()
		into.run(e)
	}
	run(new(spells), nil)
	for b.Loop() {
		run(&without, nil)
		registry := prometheus.NewRegistry()
		stopBrowsing, stopScraping := browse(e), scrape(e, registry)
		run(&with, registry)
		run(&with, registry)
		stopScraping()
		stopBrowsing()
		run(&without, nil)
	}
	with.compare(b, &without)
}

// scrape asks every second for the metrics of the roles and of the page.
func scrape(e *testenv.Env, registry *prometheus.Registry) (stop func()) {
	set, err := metrics.On(registry)
	require.NoError(e.T, err)
	set.Hubs(e.Conn)
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return everySecond(e, func() {
		assert.HTTPBodyContains(e.T, handler.ServeHTTP, http.MethodGet, "/metrics", nil, "durajet_hub_up")
	})
}

func everySecond(e *testenv.Env, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(e.Ctx)
	var doing sync.WaitGroup
	doing.Go(func() {
		for ticks := time.Tick(time.Second); ctx.Err() == nil; <-ticks {
			do()
		}
	})
	return func() {
		cancel()
		doing.Wait()
	}
}

// spells adds up runs of seq5.
type spells struct{ workflows, seconds, cpu float64 }

func (s *spells) rate() float64    { return s.workflows / s.seconds }
func (s *spells) cpuEach() float64 { return s.cpu / s.workflows }

func (s *spells) compare(b *testing.B, without *spells) {
	b.ReportMetric(without.rate(), "alone/s")
	b.ReportMetric(100*s.rate()/without.rate(), "%kept")
	b.ReportMetric(100*(s.cpuEach()/without.cpuEach()-1), "%more-cpu")
}

func (s *spells) run(e *testenv.Env) {
	before := cpuSeconds(e)
	result, err := load.Driver{Engine: bench.Engine(e.Client, false)}.Run(e.Ctx, load.Workload{Kind: load.Seq5, Size: 512, Duration: spell})
	require.NoError(e.T, err)
	s.workflows, s.seconds, s.cpu = s.workflows+float64(result.Count), s.seconds+result.Seconds, s.cpu+cpuSeconds(e)-before
}

func cpuSeconds(e *testenv.Env) float64 {
	var usage syscall.Rusage
	require.NoError(e.T, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func builtHost(e *testenv.Env) (stop func()) {
	stop = host(e)
	overview(e)
	return stop
}

// browse asks for a page and an overview every second.
func browse(e *testenv.Env) (stop func()) {
	stopHost := builtHost(e)
	stopAsking := everySecond(e, func() {
		pageOf(e, client.Filter{})
		overview(e)
	})
	return func() {
		stopAsking()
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
