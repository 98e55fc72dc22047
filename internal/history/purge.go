package history

import (
	"context"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

// PurgedKeys begins the keys of the Remains in the hub's state.
const PurgedKeys = "purged."

// Remains is what a purge leaves to be cleared: the tombstone, once no old start can come back, and
// whatever else the run left in the hub.
type Remains struct {
	Instance string `json:"instance"`
	// Inbox is the sequence of the request. Until its partition's cursor is past that, the start can be read again.
	Inbox uint64 `json:"inbox,omitzero"`
	// Run is the last run, and Runs are the names under which its start could come again.
	Run  string   `json:"run,omitzero"`
	Runs []string `json:"runs,omitempty"`
	// Parent could send the start again, until its history shows that it has been sent.
	Parent *events.Parent `json:"parent,omitzero"`
	// Activities are those that may still have a task of the run in their queue.
	Activities []string `json:"activities,omitempty"`
}

// Purge replaces a history with a tombstone, under the same guard as a turn. The remains are stored first,
// so that no crash leaves a tombstone that nothing will remove.
func Purge(ctx context.Context, h *hub.Hub, head Head, remains *Remains) (Head, error) {
	value, err := codec.Marshal(remains)
	if err != nil {
		return head, err
	}
	if _, err := h.State.Write(ctx, h.State.Put(PurgedKeys+events.DeriveID(remains.Instance, remains.Run), value)); err != nil {
		return head, err
	}
	return Append(ctx, h, remains.Instance, head, remains.Tombstone(head), nil, true)
}

// Tombstone is the turn that replaces the history.
func (r *Remains) Tombstone(head Head) Turn {
	return Turn{Purged: true, Runs: r.Runs, Inbox: max(head.Inbox, r.Inbox)}
}
