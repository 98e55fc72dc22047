package load_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/load"
)

// The tests run on synctest's clock, so the figures are exact and take no time to make.
const stepTime = 10 * time.Millisecond

// plain runs the workflows as goroutines, each step taking stepTime.
func plain(_ context.Context, workflow string, m load.Message) (load.Wait, error) {
	done := make(chan struct{})
	step := func(code func(load.Message) (load.Message, error)) error {
		time.Sleep(stepTime)
		output, err := code(m)
		if err == nil {
			m = output
		}
		return err
	}
	go func() {
		defer close(done)
		switch workflow {
		case load.Retry3:
			for step(load.Flaky) != nil {
				time.Sleep(load.RetryDelay)
			}
		case load.Timer:
			load.Asleep(m.ID)
			time.Sleep(time.Until(time.Unix(0, m.Due)))
			_ = step(load.Stamp)
		default:
			for range map[string]int{load.Seq5: load.SeqSteps, load.Fan100: load.FanWidth}[workflow] {
				_ = step(load.Step)
			}
		}
	}()
	return func() (load.Message, error) { <-done; return m, nil }, nil
}

func run(t *testing.T, engine load.Engine, workload string) (result load.Result, progress string, err error) {
	t.Helper()
	w, err := load.Parse(workload)
	require.NoError(t, err)
	w.Duration = time.Second
	synctest.Test(t, func(t *testing.T) {
		var lines strings.Builder
		result, err = load.Driver{Engine: engine, Progress: &lines}.Run(t.Context(), w)
		progress = lines.String()
	})
	return result, progress, err
}

func TestFigures(t *testing.T) {
	for workload, want := range map[string]struct {
		perSecond, p50Ms float64
		unit             string
	}{
		"seq5:4":          {4 / 0.05, 50, "workflows"},
		"fan100-local:2":  {200, 1000, "activities"},
		"retry3:3":        {3 / 0.23, 30, "workflows"},
		"timers:100":      {100, 10, "timers"},
		"burst-local:500": {500 / 0.01, 10, "timers"},
	} {
		result, progress, err := run(t, plain, workload)
		require.NoError(t, err, workload)
		require.InDelta(t, want.perSecond, result.PerSecond, 0.01, workload)
		require.InDelta(t, want.p50Ms, result.P50Ms, 0.01, workload)
		require.Equal(t, want.unit, result.Unit)
		require.Contains(t, workload, result.Workload+":")
		require.Contains(t, progress, result.Workload)
	}
}

func TestOneBadResultFailsTheRun(t *testing.T) {
	for want, spoil := range map[string]func(*load.Message) error{
		"wrong result": func(m *load.Message) error { m.N++; return nil },
		"disk full":    func(*load.Message) error { return errors.New("disk full") },
	} {
		for _, workload := range []string{"seq5:4", "burst:20"} {
			var results atomic.Int64
			_, _, err := run(t, func(ctx context.Context, workflow string, m load.Message) (load.Wait, error) {
				wait, err := plain(ctx, workflow, m)
				return func() (output load.Message, err error) {
					if output, err = wait(); results.Add(1) == 30 {
						err = spoil(&output)
					}
					return output, err
				}, err
			}, workload)
			require.ErrorContains(t, err, want, workload)
		}
	}
}

func TestTimersThatComeDueDuringTheStartsAreNotReported(t *testing.T) {
	var starts atomic.Int64
	everSlower := func(ctx context.Context, workflow string, m load.Message) (load.Wait, error) {
		time.Sleep(time.Second << (2 * (starts.Add(1) - 1)))
		return plain(ctx, workflow, m)
	}
	_, _, err := run(t, everSlower, "burst:1")
	require.ErrorIs(t, err, load.ErrNotAsleep)
}

func TestAStuckEngineFailsTheRun(t *testing.T) {
	stuck := func(ctx context.Context, _ string, m load.Message) (load.Wait, error) {
		return func() (load.Message, error) { <-ctx.Done(); return m, ctx.Err() }, nil
	}
	for _, workload := range []string{"seq5:2", "timers:2"} {
		_, _, err := run(t, stuck, workload)
		require.ErrorContains(t, err, "unfinished")
	}
}

func TestSummarize(t *testing.T) {
	var samples []time.Duration
	for ms := 101; ms > 0; ms-- {
		samples = append(samples, time.Duration(ms)*time.Millisecond)
	}
	want := load.Result{Count: 101, Seconds: 2, PerSecond: 50.5, MinMs: 1, P50Ms: 51, P99Ms: 100, MaxMs: 101}
	require.Equal(t, want, load.Summarize(samples, 2*time.Second))
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"", "timer", "-local", "seq5:0", "seq5:many"} {
		_, err := load.Parse(text)
		require.Error(t, err, text)
	}
}
