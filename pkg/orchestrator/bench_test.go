package orchestrator_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
)

// BenchmarkSeq5 runs five dispatched activities in a row, 512 instances at a time, with fsync on.
func BenchmarkSeq5(b *testing.B) {
	type message struct {
		Count int
		Pad   string
	}
	step := durable.NewActivity[message, message]("step")
	seq5 := durable.NewOrchestration[message, message]("seq5")
	env := testenv.Serve(b,
		step.Bind(func(_ context.Context, m message) (message, error) { m.Count++; return m, nil }),
		seq5.Bind(func(ctx *durable.Context, m message) (_ message, err error) {
			for i := 0; i < 5 && err == nil; i++ {
				m, err = step.Call(ctx, m)
			}
			return m, err
		}))
	b.ResetTimer()
	var started atomic.Int64
	var callers sync.WaitGroup
	for range 512 {
		callers.Go(func() {
			for started.Add(1) <= int64(b.N) {
				var out message
				run, err := client.Start(env.Ctx, env.Client, seq5, message{Pad: strings.Repeat("x", 80)})
				if err == nil {
					out, err = run.Result(env.Ctx)
				}
				if err != nil || out.Count != 5 {
					b.Errorf("got %+v, %v", out, err)
					return
				}
			}
		})
	}
	callers.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "instances/s")
}
