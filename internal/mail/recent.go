package mail

import (
	"context"
	"time"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
)

// RunsRejectedSince returns the runs that the starts rejected at a time or later would have made.
func RunsRejectedSince(ctx context.Context, h *hub.Hub, since time.Time) (map[string]bool, error) {
	first, err := h.Rejected.SeqAt(ctx, since.Add(-stream.Timeout)) // the servers of a cluster have clocks of their own
	if first == 0 {
		return nil, err
	}
	return rejectedRuns(ctx, h, h.Of(hub.Rejected, hub.Start, ">"), first)
}
