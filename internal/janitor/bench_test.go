package janitor_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/bench"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/worker"
)

// BenchmarkPurge purges finished instances, 128 at a time, until nothing of them is left.
func BenchmarkPurge(b *testing.B) {
	r := newRig(b)
	r.serve(0)
	r.times(b.N, func(id string) error { _, err := r.start(echo, id, "").Result(r.Ctx); return err })
	b.ResetTimer()
	r.times(b.N, func(id string) error { _, err := r.Client.Purge(r.Ctx, id); return err })
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "answered/s")
	r.Until("the purges are finished", func() bool {
		last, err := r.hub.State.LastSeq(r.Ctx, r.hub.State.Subject("purged.*"))
		return err == nil && last == 0
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "cleared/s")
}

// BenchmarkRetention runs five-step instances at full load, with the server in the same process. If retention
// keeps up, what is stored at the end is a few seconds' worth, whatever -benchtime is.
func BenchmarkRetention(b *testing.B) {
	for _, c := range []struct {
		name      string
		retention time.Duration
		held      bool
	}{{"off", 0, false}, {"on", time.Second, false}, {"behind-a-live-instance", time.Second, true}} {
		b.Run(c.name, func(b *testing.B) {
			r := newRig(b)
			r.serve(c.retention, bench.Bindings()...)
			r.Worker(worker.Config{}, bench.Bindings()...)
			if c.held {
				r.start(waiter, "live", "")
			}
			engine, before := bench.Engine(r.Client, false), cpuTime(b)
			b.ResetTimer()
			require.NoError(b, load.Each(r.Ctx, b.N, 512, func(ctx context.Context, _ int) error {
				wait, err := engine.Start(ctx, load.Seq5, load.NewMessage())
				if err == nil {
					_, err = wait()
				}
				return err
			}))
			b.StopTimer()
			history, err := r.hub.JS.Stream(r.Ctx, r.hub.History.Name)
			require.NoError(b, err)
			stored, rate := float64(history.CachedInfo().State.NumSubjects), float64(b.N)/b.Elapsed().Seconds()
			b.ReportMetric(rate, "instances/s")
			b.ReportMetric(stored/rate, "s-stored")
			b.ReportMetric(float64((cpuTime(b)-before).Microseconds())/float64(b.N), "cpu-µs/op")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
