// Package history stores and loads the turns of an instance.
package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

const turnHeader = "Durajet-Turn"

// ErrUnreadable is the error of a history that is stored but makes no sense. Trying again does not help.
var ErrUnreadable = errors.New("the history cannot be read")

// Turn is what is stored beside a turn's events, in a header.
type Turn struct {
	Name  string       `json:"name"`
	Phase events.Phase `json:"status"`
	// Tags are on a run's first turn only.
	Tags map[string]string `json:"tags,omitempty"`
	// Purged marks a tombstone, and Runs are the starts that it must not let back in.
	Purged bool     `json:"purged,omitzero"`
	Runs   []string `json:"runs,omitempty"`
	// Count is how many turns of this run came before; First and Previous are stream sequences of two of them.
	Count    int    `json:"count,omitzero"`
	First    uint64 `json:"first,omitzero"`
	Previous uint64 `json:"previous,omitzero"`
	// Spilled says that one of the earlier turns is in the object store.
	Spilled bool `json:"spilled,omitzero"`
	// Sent is the position up to which the run's effects were known to be stored.
	Sent int `json:"sent,omitzero"`
	// Owes marks an end with messages to children or other instances. A turn without it follows once they are sent.
	Owes bool `json:"owes,omitzero"`
	// Caller is, from a child's end on, the call that started it.
	Caller *events.Parent `json:"caller,omitzero"`
	// Epoch names the spell of ownership that wrote the turn.
	Epoch uint64 `json:"epoch,omitzero"`
	// Inbox is the highest inbox sequence that the instance has consumed, across runs. Anything up to it is a repeat.
	Inbox uint64 `json:"inbox,omitzero"`
	// Refused is the message that a mark turned down, until its sender is known to have been told.
	Refused *Refused `json:"refused,omitzero"`
	replay.EventQueues
	Digest
}

// Refused is a message of the inbox, and why it was not accepted.
type Refused struct {
	Inbox  uint64 `json:"inbox"`
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
}

// Head is where a history stands. Its zero value is that of an instance with none.
type Head struct {
	Turn
	Seq     uint64
	Objects []string // that hold the run's large turns
}

// RunStart is the stream sequence of the run's first turn.
func (h *Head) RunStart() uint64 {
	if h.Count == 0 {
		return h.Seq
	}
	return h.First
}

// Next is where the history stands once a turn is stored after h, but for the sequence that the turn gets.
func (h *Head) Next(turn Turn, batch []*events.Event, newRun bool) Head {
	next := Head{Turn: turn}
	if !newRun {
		next.Count, next.First, next.Previous = h.Count+1, h.RunStart(), h.Seq
		next.Objects, next.Spilled = h.Objects, len(h.Objects) > 0
	}
	next.digest(&h.Turn, batch)
	return next
}

// Run is the stored history of an instance's current run.
type Run struct {
	Head
	Events []*events.Event
	State  *replay.State
}

// TurnOf reads the header of a stored turn.
func TurnOf(header nats.Header) (Turn, error) {
	turn, err := codec.Unmarshal[Turn]([]byte(header.Get(turnHeader)))
	if err != nil {
		return Turn{}, fmt.Errorf("%w: header %s: %w", ErrUnreadable, turnHeader, err)
	}
	return *turn, nil
}

// Append stores a turn after head, and returns the new head. With newRun, it replaces the earlier turns.
// The guard on head's sequence is the only fence that an instance has.
func Append(ctx context.Context, h *hub.Hub, id string, head Head, turn Turn, batch []*events.Event, newRun bool) (Head, error) {
	next := head.Next(turn, batch, newRun)
	header, err := codec.Marshal(&next.Turn)
	if err != nil {
		return head, err
	}
	msg := &nats.Msg{Subject: h.OfInstance(hub.History, id), Header: nats.Header{turnHeader: {string(header)}}}
	parts, err := events.EncodeParts(batch)
	if err != nil {
		return head, err
	}
	if newRun && head.Seq != 0 {
		msg.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	}
	if err := h.FitParts(ctx, msg, "[]", parts); err != nil {
		return head, err
	}
	objects := msg.Header.Values(hub.ObjectHeader)
	next.Objects = append(next.Objects, objects...)
	// An object that outlives a failed deletion is swept later.
	if next.Seq, err = h.History.Write(ctx, hub.Guard(msg, head.Seq)); err != nil {
		if stream.Refused(err) {
			_ = h.Bodies.Delete(ctx, objects...)
		}
		return head, fmt.Errorf("store a turn: %w", err)
	}
	if newRun {
		_ = h.Bodies.Delete(ctx, head.Objects...)
	}
	return next, nil
}

// Last returns the newest turn of an instance as the stream's leader has it, or nil if it has none or is purged.
func Last(ctx context.Context, h *hub.Hub, id string) (*stream.Msg, error) {
	last, err := h.History.Last(ctx, h.OfInstance(hub.History, id))
	if last != nil {
		if turn, _ := TurnOf(last.Header); turn.Purged {
			return nil, nil
		}
	}
	return last, err
}

// Load reads an instance's history as the stream's leader has it, or returns nil if there is none.
func Load(ctx context.Context, h *hub.Hub, id string) (*Run, error) {
	run, err := LoadAny(ctx, h, id)
	if run == nil || run.Purged {
		return nil, err
	}
	return run, nil
}

// LoadAny is Load that also returns a tombstone, as a Run with only a Head.
func LoadAny(ctx context.Context, h *hub.Hub, id string) (*Run, error) {
	var unreadable error
	for failedAt := uint64(0); ; {
		last, err := h.History.Last(ctx, h.OfInstance(hub.History, id))
		if last == nil {
			return nil, err
		}
		if last.Sequence == failedAt {
			return nil, unreadable
		}
		run, err := read(ctx, h, last)
		if !errors.Is(err, ErrUnreadable) {
			return run, err
		}
		if expired, err := expiredAt(ctx, h, last); expired != nil || err != nil {
			return expired, err
		}
		failedAt, unreadable = last.Sequence, err // a new run may have replaced the turns as they were read
	}
}

const (
	fewTurns = 2
	// sparse is the mean distance between turns past which following links beats a filtered read, which
	// visits every block between the first turn and the last.
	sparse = 20_000
)

func read(ctx context.Context, h *hub.Hub, last *stream.Msg) (*Run, error) {
	turn, err := TurnOf(last.Header)
	if err != nil {
		return nil, err
	}
	run, linked := &Run{Head: Head{Turn: turn, Seq: last.Sequence}}, turn.Count
	if turn.Purged {
		return run, nil
	}
	if turn.Count > fewTurns && !turn.Spilled && (last.Sequence-turn.First)/uint64(turn.Count) < sparse {
		switch err := h.History.Bodies(ctx, last.Subject, turn.First, turn.Count, run.Add); {
		case err == nil:
			linked = 0
		case errors.Is(err, stream.ErrIncomplete): // links are read from the leader
			run.Events = nil
		default:
			return nil, err
		}
	}
	turns, err := followLinks(ctx, h, last, linked)
	if err != nil {
		return nil, err
	}
	for _, msg := range slices.Backward(turns) {
		body, err := h.Body(ctx, msg)
		if errors.Is(err, hub.ErrNoObject) {
			err = fmt.Errorf("%w: %w", ErrUnreadable, err)
		}
		if err == nil {
			err = run.Add(body)
		}
		if err != nil {
			return nil, err
		}
		run.Objects = append(run.Objects, msg.Header.Values(hub.ObjectHeader)...)
	}
	return run.Folded()
}

// Folded returns the run with its State, once all its turns have been added.
func (r *Run) Folded() (_ *Run, err error) {
	if r.State, err = replay.Fold(r.Events, r.EventQueues); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return r, nil
}

// Add reads the body of the run's next turn.
func (r *Run) Add(body []byte) error {
	batch, err := events.DecodeBatch(body)
	if err != nil {
		return fmt.Errorf("%w: after event %d: %w", ErrUnreadable, len(r.Events), err)
	}
	r.Events = append(r.Events, batch...)
	return nil
}

// followLinks returns a turn and the count before it, newest first.
func followLinks(ctx context.Context, h *hub.Hub, last *stream.Msg, count int) ([]*stream.Msg, error) {
	turns := []*stream.Msg{last}
	for msg := last; len(turns) <= count; turns = append(turns, msg) {
		turn, err := TurnOf(msg.Header)
		if err != nil {
			return nil, err
		}
		if turn.Previous == 0 || turn.Previous >= msg.Sequence {
			return nil, fmt.Errorf("%w: message %d names no earlier turn", ErrUnreadable, msg.Sequence)
		}
		if msg, err = h.History.At(ctx, turn.Previous); err != nil {
			return nil, err
		}
		if msg == nil || msg.Subject != last.Subject {
			return nil, fmt.Errorf("%w: message %d is missing", ErrUnreadable, turn.Previous)
		}
	}
	return turns, nil
}
