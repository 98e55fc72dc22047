package load

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long work may outlast its plan before the engine is taken to be stuck.
const patience = 3 * time.Minute

var errStuck = fmt.Errorf("work was still unfinished %v after it was due", patience)

// Loop keeps inFlight calls going for duration, and then lets them finish. The rate is over both, and the
// first error ends it.
func Loop(ctx context.Context, inFlight int, duration time.Duration, call func(context.Context) error) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, duration+patience, errStuck)
	defer cancel()
	began, samples := time.Now(), make([][]time.Duration, inFlight)
	err := Each(ctx, inFlight, inFlight, func(ctx context.Context, lane int) error {
		for more := true; more; more = ctx.Err() == nil && time.Since(began) < duration {
			start := time.Now()
			if err := call(ctx); err != nil {
				return err
			}
			samples[lane] = append(samples[lane], time.Since(start))
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	elapsed := time.Since(began)
	result := Summarize(slices.Concat(samples...), elapsed)
	result.InFlight = inFlight
	return result, nil
}

// Each calls do for every number below count, atOnce at a time. The first error ends it.
func Each(ctx context.Context, count, atOnce int, do func(ctx context.Context, i int) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var taken atomic.Int64
	var lanes sync.WaitGroup
	for range min(count, atOnce) {
		lanes.Go(func() {
			for i := int(taken.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				if err := do(ctx, i); err != nil {
					cancel(err)
				}
			}
		})
	}
	lanes.Wait()
	return context.Cause(ctx)
}
