package ui

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnyNumberOfPagesReadForAShareOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pages, read, stretch = 100, 100 * time.Millisecond, 10 * time.Minute
		ctx, cancel := context.WithTimeout(t.Context(), stretch)
		defer cancel()
		var (
			p              = newPacer()
			browsing       sync.WaitGroup
			reading, reads atomic.Int64
		)
		for range pages {
			browsing.Go(func() {
				for p.run(ctx, func() {
					assert.LessOrEqual(t, reading.Add(1), int64(maxReads))
					time.Sleep(read)
					reading.Add(-1)
				}) == nil {
					reads.Add(1)
				}
			})
		}
		browsing.Wait()
		assert.InDelta(t, 0.2, float64(reads.Load())*read.Seconds()/stretch.Seconds(), 0.01)
	})
}
