package load

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	minArmingAtOnce = 64
	fetchingAtOnce  = 256
	minTrial        = 256
	// leadMargin lets the engine finish storing the last sleep, and come to rest.
	leadMargin = time.Second
	leadTries  = 2
)

// ErrNotAsleep means that timers came due while workflows were still being started, so that their lateness
// would not be that of the timers.
var ErrNotAsleep = errors.New("not all workflows were asleep before the first was due")

// sleep measures timers. A small trial, or a try whose lead was too short, says how long a lead they need.
func (d Driver) sleep(ctx context.Context, w Workload) (Result, error) {
	var spread time.Duration
	if w.Kind == Timers {
		spread = w.duration()
	}
	atOnce := max(minArmingAtOnce, w.Size/200)
	s := &sleepers{count: min(w.Size, max(minTrial, w.Size/20)), atOnce: atOnce, lead: leadMargin / 2}
	if err := s.run(ctx, Driver{Engine: d.Engine}, w); err != nil {
		return Result{}, err
	}
	for range leadTries {
		expected := s.arming / time.Duration(s.count) * time.Duration(w.Size)
		s = &sleepers{count: w.Size, atOnce: atOnce, lead: expected*4/3 + leadMargin, spread: spread}
		if err := s.run(ctx, d, w); err != nil {
			return Result{}, err
		}
		if s.arming < s.lead {
			elapsed := s.firing() // before the samples are sorted
			result := Summarize(s.lateness, elapsed)
			result.Unit, result.Latency = "timers", "from when a timer is due until the step after it runs"
			return result, nil
		}
	}
	return Result{}, fmt.Errorf("%w: starting them took %v, and the lead was %v", ErrNotAsleep, s.arming, s.lead)
}

// sleepers are workflows whose timers are due evenly over spread, from lead after the first is started.
type sleepers struct {
	count, atOnce int
	lead, spread  time.Duration

	arming   time.Duration // until all were asleep
	lateness []time.Duration
}

func (s *sleepers) offset(i int) time.Duration {
	return s.spread / time.Duration(s.count) * time.Duration(i)
}

// firing is the time from the first timer's due until the last step ran.
func (s *sleepers) firing() (elapsed time.Duration) {
	for i, late := range s.lateness {
		elapsed = max(elapsed, s.offset(i)+late)
	}
	return max(elapsed, time.Nanosecond)
}

func (s *sleepers) run(ctx context.Context, d Driver, w Workload) error {
	// The waits outlive the arming, so they get this context and not the one of Each.
	ctx, cancel := context.WithTimeoutCause(ctx, s.lead+s.spread+patience, errStuck)
	defer cancel()
	began := time.Now()
	firstDue := began.Add(s.lead)
	var asleep, awake atomic.Int64
	defer d.report(w, func() string {
		if left := time.Until(firstDue); left > 0 {
			return fmt.Sprintf("%d of %d asleep, the first due in %.0fs", asleep.Load(), s.count, left.Seconds())
		}
		return fmt.Sprintf("%d of %d awake", awake.Load(), s.count)
	})()

	waits, wakes := make([]Wait, s.count), make([]<-chan struct{}, s.count)
	err := Each(ctx, s.count, s.atOnce, func(arming context.Context, i int) (err error) {
		defer asleep.Add(1)
		input := NewMessage()
		input.Due = firstDue.Add(s.offset(i)).UnixNano()
		sleeps := expect(&onAsleep, input.ID)
		wakes[i] = expect(&onAwake, input.ID)
		if waits[i], err = d.Engine.Start(ctx, Timer, input); err != nil {
			return err
		}
		return await(arming, sleeps)
	})
	if err != nil {
		return err
	}
	s.arming = time.Since(began)

	// Results are fetched only once all have woken, so that a client that polls does not delay the timers.
	for _, wake := range wakes {
		if err := await(ctx, wake); err != nil {
			return err
		}
		awake.Add(1)
	}
	s.lateness = make([]time.Duration, s.count)
	return Each(ctx, s.count, fetchingAtOnce, func(_ context.Context, i int) error {
		output, err := waits[i]()
		s.lateness[i] = time.Duration(output.At - output.Due)
		return err
	})
}

func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
