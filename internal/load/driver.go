package load

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// Driver runs workloads on an engine.
type Driver struct {
	Engine Engine
	// Progress takes a line each second. Nil means none.
	Progress io.Writer
}

const warmUpInFlight = 16

// WarmUp runs workflows that are not measured, so that the first workload does not pay for the engine's start.
func (d Driver) WarmUp(ctx context.Context, duration time.Duration) error {
	_, err := Driver{Engine: d.Engine}.Run(ctx, Workload{Kind: Seq5, Size: warmUpInFlight, Duration: duration})
	return err
}

// Run measures a workload. Any error or wrong result fails it.
func (d Driver) Run(ctx context.Context, w Workload) (result Result, err error) {
	if w.Size < 1 || w.Duration < 0 {
		return result, fmt.Errorf("%s: the size and the duration must be above zero", w)
	}
	if w.Sleeps() {
		result, err = d.sleep(ctx, w)
	} else {
		result, err = d.cycle(ctx, w)
	}
	result.Workload = w.Name()
	return result, err
}

// cycle starts a workflow whenever one ends.
func (d Driver) cycle(ctx context.Context, w Workload) (Result, error) {
	var done atomic.Int64
	defer d.report(w, func() string { return fmt.Sprint(done.Load(), " workflows done") })()
	result, err := Loop(ctx, w.Size, w.duration(), func(ctx context.Context) error {
		defer done.Add(1)
		wait, err := d.Engine.Start(ctx, w.Kind, NewMessage())
		if err == nil {
			_, err = wait()
		}
		return err
	})
	result.Unit, result.Latency = "workflows", "from a workflow's start until the client has its result"
	switch w.Kind {
	case Fan100:
		result.Unit, result.PerSecond = "activities", result.PerSecond*FanWidth
	case Retry3:
		const delays = flakyFailures * RetryDelay
		for _, ms := range []*float64{&result.MinMs, &result.P50Ms, &result.P99Ms, &result.MaxMs} {
			*ms -= float64(delays.Milliseconds())
		}
		result.Latency += fmt.Sprintf(", less the %v between its attempts", delays)
	}
	return result, err
}

// report writes the state each second until stop is called.
func (d Driver) report(w Workload, state func() string) (stop func()) {
	if d.Progress == nil {
		return func() {}
	}
	stopped := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for began, tick := time.Now(), time.Tick(time.Second); ; {
			fmt.Fprintf(d.Progress, "%s %3.0fs: %s\n", w.Name(), time.Since(began).Seconds(), state())
			select {
			case <-tick:
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		reporting.Wait()
	}
}
