package history

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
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

// Expire replaces a history whose last turn is at seq with a tombstone that the server drops a second later.
// Unlike a removal by subject, that is guarded and shares its fsync. With spilled, its objects go too.
func Expire(ctx context.Context, h *hub.Hub, id string, seq, inbox uint64, spilled bool) error {
	header, err := codec.Marshal(&Turn{Purged: true, Inbox: inbox})
	subject, objects := h.OfInstance(hub.History, id), []string(nil)
	if err == nil && spilled {
		err = h.History.ScanThrough(ctx, subject, 1, seq, func(turn *stream.Msg) error {
			objects = append(objects, turn.Header.Values(hub.ObjectHeader)...)
			return nil
		})
	}
	if err != nil {
		return err
	}
	tombstone := &nats.Msg{Subject: subject, Data: []byte("[]"), Header: nats.Header{
		turnHeader: {string(header)}, jetstream.MsgRollup: {jetstream.MsgRollupSubject}, jetstream.MsgTTLHeader: {"1s"},
	}}
	if _, err := h.History.Write(ctx, hub.Guard(tombstone, seq)); err != nil {
		return err
	}
	_ = h.Bodies.Delete(ctx, objects...) // or else they are swept later
	return nil
}

// expiredAt returns a tombstone in place of a finished run whose first turn went with the front of the stream.
// Retention takes the rest of it soon.
func expiredAt(ctx context.Context, h *hub.Hub, last *stream.Msg) (*Run, error) {
	turn, _ := TurnOf(last.Header)
	if !turn.Phase.Final() || turn.Count == 0 {
		return nil, nil
	}
	front, err := h.History.Next(ctx, h.Of(hub.History, ">"), 1)
	if front == nil || front.Sequence <= turn.First || front.Sequence > last.Sequence {
		return nil, err
	}
	if newest, err := h.History.LastSeq(ctx, last.Subject); newest != last.Sequence { // a new run replaced it
		return nil, err
	}
	return &Run{Head: Head{Turn: Turn{Purged: true, Inbox: turn.Inbox}, Seq: last.Sequence}}, nil
}
