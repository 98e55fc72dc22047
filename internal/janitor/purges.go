package janitor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
)

var errEnough = errors.New("enough records for one round")

// Purges finishes the purges that owners have begun.
type Purges struct {
	keeper
	// Limit bounds the records in memory. The others wait in the hub's state.
	Limit int

	read    uint64 // the records are known up to this sequence
	pending []*purge
}

// purge is a stored history.Remains.
type purge struct {
	*history.Remains
	gate
	subject string
	seq     uint64
	at      time.Time
	// undone says that the run is still there: its tombstone was never stored.
	undone bool
}

// NewPurges returns the chore for a hub.
func NewPurges(h *hub.Hub) *Purges { return &Purges{keeper: newKeeper(h), Limit: 100_000} }

// Round clears the remains whose start can no longer come back. It never has more to do at once.
func (p *Purges) Round(ctx context.Context) (more bool, _ error) {
	if err := p.readRecords(ctx); err != nil || len(p.pending) == 0 {
		return false, err
	}
	gates := make([]*gate, len(p.pending))
	for i, r := range p.pending {
		gates[i] = &r.gate
	}
	if err := p.open(ctx, gates); err != nil {
		return false, err
	}
	ready := slices.DeleteFunc(slices.Clone(p.pending), func(r *purge) bool { return !r.open })
	if len(ready) == 0 {
		return false, nil
	}
	if err := each(ready, 8*atOnce, func(r *purge) error { return p.removeTombstone(ctx, r) }); err != nil {
		return false, err
	}
	gone := slices.DeleteFunc(slices.Clone(ready), func(r *purge) bool { return r.undone })
	if err := errors.Join(p.removeTasks(ctx, gone), p.removeKeys(ctx, gone), p.removeRejections(ctx, gone)); err != nil {
		return false, err
	}
	return false, p.removeRecords(ctx)
}

func (p *Purges) readRecords(ctx context.Context) error {
	err := p.hub.State.Scan(ctx, p.hub.State.Subject(history.PurgedKeys+"*"), p.read+1, func(record *stream.Msg) error {
		if len(p.pending) >= p.Limit {
			return errEnough
		}
		p.read = record.Sequence
		if r, err := codec.Unmarshal[history.Remains](record.Data); err == nil {
			p.pending = append(p.pending, &purge{
				Remains: r, gate: gate{instance: r.Instance, parent: r.Parent, inbox: r.Inbox, ended: record.Time},
				subject: record.Subject, seq: record.Sequence, at: record.Time,
			})
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (p *Purges) removeTombstone(ctx context.Context, r *purge) error {
	subject := p.hub.OfInstance(hub.History, r.Instance)
	last, err := p.hub.History.Last(ctx, subject)
	if last == nil {
		return err
	}
	head, _ := history.TurnOf(last.Header)
	switch {
	case head.Purged && slices.Equal(head.Runs, r.Runs):
		return removeThrough(ctx, p.hub.History, subject, last.Sequence)
	case head.Purged: // of a later instance with the id, which has its own record
		return nil
	}
	run, err := loadReadable(ctx, p.hub, r.Instance)
	r.undone = run != nil && slices.ContainsFunc(r.Runs, run.State.Is)
	return err
}

// removeRejections spares those that came after the purge: they are about the id, and not about the instance.
func (p *Purges) removeRejections(ctx context.Context, gone []*purge) error {
	if last, err := p.hub.Rejected.LastSeq(ctx, p.hub.Of(hub.Rejected, ">")); last == 0 {
		return err
	}
	return each(gone, atOnce, func(r *purge) error {
		var through uint64
		var objects []string
		filter := mail.RejectionsOf(p.hub, r.Instance)
		err := p.hub.Rejected.Scan(ctx, filter, 1, func(msg *stream.Msg) error {
			if !msg.Time.After(r.at) {
				through, objects = msg.Sequence, append(objects, objectsOf(msg)...)
			}
			return nil
		})
		if err == nil && through != 0 {
			err = removeThrough(ctx, p.hub.Rejected, filter, through)
		}
		if err != nil {
			return err
		}
		return p.hub.Bodies.Delete(ctx, objects...)
	})
}

// removeRecords removes the records that are dealt with: the oldest with one request, and the others one by one.
func (p *Purges) removeRecords(ctx context.Context) error {
	oldest := slices.IndexFunc(p.pending, func(r *purge) bool { return !r.open })
	if oldest < 0 {
		oldest = len(p.pending)
	}
	err := each(p.pending[oldest:], atOnce, func(r *purge) error {
		if !r.open {
			return nil
		}
		return removeThrough(ctx, p.hub.State.Stream, r.subject, r.seq)
	})
	if err == nil && oldest > 0 {
		err = removeThrough(ctx, p.hub.State.Stream, p.hub.State.Subject(history.PurgedKeys+"*"), p.pending[oldest-1].seq)
	}
	if err == nil {
		p.pending = slices.DeleteFunc(p.pending, func(r *purge) bool { return r.open })
	}
	return err
}
