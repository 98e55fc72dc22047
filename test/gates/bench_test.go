package gates_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
)

// spells adds up the runs of one way to call.
type spells struct{ workflows, seconds, cpu float64 }

// BenchmarkFiveSteps runs workflows of five activities in a row, 256 at a time, with server, orchestrator, worker
// and client in one process. Spells with a gate and with none take turns, so that a machine's drift is shared.
func BenchmarkFiveSteps(b *testing.B) {
	const perSpell = 1024
	for _, c := range []struct {
		name  string
		gated durable.Activity[int, int]
	}{
		{"no-gate", echo}, // shows the noise
		{"closed-breaker", echo.WithBreaker(durable.Breaker{})},
		{"limit", echo.WithLimit(durable.Limit{AtOnce: 1000})},
	} {
		b.Run(c.name, func(b *testing.B) {
			steps := durable.NewOrchestration[int, int]("steps")
			ways := []durable.Activity[int, int]{echo, c.gated}
			e := testenv.Serve(b, echo.Bind(func(_ context.Context, n int) (int, error) { return n + 1, nil }),
				steps.Bind(func(ctx *durable.Context, way int) (n int, err error) {
					for n < 5 && err == nil {
						n, err = ways[way].Call(ctx, n)
					}
					return n, err
				}))
			spell := func(way int, sum *spells) {
				began, before := time.Now(), cpuSeconds(b)
				require.NoError(b, load.Each(b.Context(), perSpell, 256, func(ctx context.Context, _ int) error {
					run, err := client.Start(ctx, e.Client, steps, way)
					if err == nil {
						_, err = run.Result(ctx)
					}
					return err
				}))
				*sum = spells{sum.workflows + perSpell, sum.seconds + time.Since(began).Seconds(), sum.cpu + cpuSeconds(b) - before}
			}
			var plain, gated spells
			for spell(1, new(spells)); b.Loop(); {
				spell(0, &plain)
				spell(1, &gated)
				spell(1, &gated)
				spell(0, &plain)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(plain.workflows/plain.seconds, "plain/s")
			b.ReportMetric(gated.workflows/gated.seconds, "gated/s")
			b.ReportMetric(1e6*plain.cpu/plain.workflows, "plain-cpu-µs")
			b.ReportMetric(100*(gated.cpu/plain.cpu-1), "%more-cpu")
		})
	}
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
