// Package wait sleeps for no longer than a context lasts.
package wait

import (
	"context"
	"time"
)

// For waits for d, and reports whether ctx is still live.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Sleep is For with the cause of ctx's end as its error.
func Sleep(ctx context.Context, d time.Duration) error {
	if For(ctx, d) {
		return nil
	}
	return context.Cause(ctx)
}
