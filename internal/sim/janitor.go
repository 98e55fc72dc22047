package sim

import (
	"context"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/pkg/events"
)

// clearUp removes a tombstone when package janitor would: once the parent is done with the instance, and the
// saved cursor is past all that could start it again.
func (w *world) clearUp(r history.Remains, purged time.Time) {
	l := w.leases[w.partitionOf(r.Instance)]
	if r.Parent != nil && !w.needs(r.Parent) {
		r.Parent, r.Inbox = nil, uint64(len(l.messages))
	}
	if r.Parent != nil || l.saved.Cursor < r.Inbox || !w.table.MayForget(purged, w.now()) {
		w.after(time.Second+w.elapsed/8, func() { w.clearUp(r, purged) })
		return
	}
	if run, _ := w.store.LoadAny(context.Background(), r.Instance); run != nil && run.Purged && slices.Equal(run.Runs, r.Runs) {
		w.after(w.Span(), func() {
			w.logf("the tombstone of %s is removed", r.Instance)
			w.judge.Counts["Forgotten"]++
			w.store.RemoveThrough(r.Instance, run.Seq)
		})
	}
}

func (w *world) needs(call *events.Parent) bool {
	parent, _ := w.store.LoadAny(context.Background(), call.Instance)
	switch {
	case parent == nil || parent.Purged || parent.State.Started.Run != call.Run:
		return false
	case call.Detached:
		return parent.Sent < call.Position
	default:
		open, _ := parent.State.Open(call.Run, call.Position)
		return open != nil
	}
}
