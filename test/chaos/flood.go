package main

import (
	"context"
	"errors"
	"slices"
	"time"
)

// flood starts instances at a rate, however many callers are waiting already, and breaks nothing.
func flood(count, perSecond int, next func() job) script {
	return func(ctx context.Context, r *run) error {
		r.traffic.sending = make(chan struct{}, count)
		began := time.Now()
		err := r.traffic.spread(ctx, count, time.Duration(count)*time.Second/time.Duration(perSecond), next)
		offered := time.Since(began)
		if err := errors.Join(err, r.settle(ctx)); err != nil {
			return err
		}
		var waits []time.Duration
		for _, o := range r.traffic.snapshot() {
			waits = append(waits, o.Waited.Round(time.Millisecond))
		}
		slices.Sort(waits)
		r.log.Printf("%.0f starts a second were offered, and %.0f ended; a start took %v at the median and %v at worst",
			float64(count)/offered.Seconds(), float64(r.watch.ended())/time.Since(began).Seconds(), waits[count/2], waits[count-1])
		return nil
	}
}
