package ui

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// However many pages are open, NATS has few of their reads at a time, and over any longer stretch has none
// for most of it. A busy server answers slowly, and so is asked less.
const (
	maxReads     = 2
	readingShare = 0.2
	readingBurst = 3 * time.Second
	// readingUnit is what the budget counts in.
	readingUnit = 100 * time.Microsecond
)

var errBusy = &refusal{http.StatusServiceUnavailable, "too many pages are reading at once, and the engine comes first"}

type pacer struct {
	slots  *semaphore.Weighted
	budget *rate.Limiter
}

func newPacer() *pacer {
	return &pacer{semaphore.NewWeighted(maxReads), rate.NewLimiter(readingShare*rate.Every(readingUnit), int(readingBurst/readingUnit))}
}

// run waits for its turn, and then charges the time that read took to the reads that follow. The charge is capped, so
// that one read which hangs does not shut every page out for minutes.
func (p *pacer) run(ctx context.Context, read func()) error {
	if p.slots.Acquire(ctx, 1) != nil {
		return errBusy
	}
	defer p.slots.Release(1)
	if p.budget.Wait(ctx) != nil {
		return errBusy
	}
	began := time.Now()
	read()
	p.budget.ReserveN(time.Now(), int(min(time.Since(began), readingBurst)/readingUnit))
	return nil
}

func paced[T any](s *Server, read endpoint[T]) endpoint[T] {
	return func(r *http.Request) (value T, err error) {
		if busy := s.pacer.run(r.Context(), func() { value, err = read(r) }); busy != nil {
			return value, busy
		}
		return value, err
	}
}
