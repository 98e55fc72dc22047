// Package index is the read model behind lists and overviews: a row for each instance, in memory, made from the
// headers of the history's turns. It stores nothing. A host keeps one up to date and answers for it; with no
// host, a caller makes one for its question.
package index

import (
	"context"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// model is a hub's instances as of a sequence of its history. It is not safe for concurrent use.
type model struct {
	*table
	hub     *hub.Hub
	front   uint64 // the history begins here
	cursor  uint64 // the history is read up to here
	backlog *lookup.Backlog
	purged  map[string]tombstone // lately
	timers  firings
	// tailOnly says that the start of the history was skipped, and with it the runs that began there.
	tailOnly bool
}

type tombstone struct {
	inbox uint64
	runs  []string
	at    time.Time
}

func newModel(h *hub.Hub) *model {
	return &model{table: newTable(), hub: h, backlog: &lookup.Backlog{NoInputs: true}, purged: map[string]tombstone{}}
}

// readOn reads the history from the cursor to its end, which is known to be at last or beyond.
func (m *model) readOn(ctx context.Context, last uint64) error {
	for m.cursor < last {
		err := m.hub.History.Headers(ctx, m.cursor+1, func(turn *stream.Msg) bool {
			m.apply(turn)
			m.cursor = turn.Sequence
			return true
		})
		if err != nil || m.cursor >= last {
			return err
		}
		// The rest has been removed, or a replica that lags has answered. The leader knows which.
		switch next, err := m.hub.History.Next(ctx, m.hub.Of(hub.History, ">"), m.cursor+1); {
		case err != nil:
			return err
		case next == nil:
			m.cursor = last
		}
	}
	return nil
}

// apply brings an instance's row up to one of its turns.
func (m *model) apply(msg *stream.Msg) {
	_, token := m.hub.Split(msg.Subject)
	if strings.Contains(token, ".") {
		return // no instance has that subject
	}
	id := hub.DecodeID(token)
	turn, err := history.TurnOf(msg.Header)
	phase, known := phaseIndex(turn.Phase)
	if turn.Purged {
		m.remove(id)
		m.purged[id] = tombstone{turn.Inbox, turn.Runs, msg.Time}
		return
	}
	if err != nil || !known {
		phase, _ = phaseIndex(events.Blocked)
		turn = history.Turn{Count: 1, Digest: history.Digest{Error: history.ErrUnreadable.Error()}}
	}
	if turn.Late > 0 {
		m.timers.note(msg.Time, time.Duration(turn.Late))
	}
	r := m.find(id)
	if r == nil && m.tailOnly && turn.Count > 0 {
		return
	}
	if r == nil {
		r = m.add(id)
		r.created, r.name = msg.Time.UnixNano(), m.intern(turn.Name)
	}
	if !turn.Created.IsZero() {
		r.name = m.intern(turn.Name)
		r.setOrigin(turn.Created, turn.Parent, turn.Tags)
	}
	r.phase, r.seq, r.updated = phase, msg.Sequence, max(r.created, msg.Time.UnixNano())
	r.setError(turn.Error)
	if r.first = (&history.Head{Turn: turn, Seq: r.seq}).RunStart(); r.cutOff(m.front) {
		m.remove(id)
	}
}

// unread returns rows for the starts that no orchestrator has read. The backlog must have been updated before
// the history was.
func (m *model) unread(ctx context.Context) ([]row, error) {
	starts, err := m.backlog.Pending(ctx, m.hub, func(id string) (bool, history.Turn) {
		return m.find(id) != nil, history.Turn{Inbox: m.purged[id].inbox, Runs: m.purged[id].runs}
	})
	pending, _ := phaseIndex(events.Pending)
	rows := make([]row, 0, len(starts))
	for id, start := range starts {
		r, parent := row{id: id, name: m.intern(start.Data.Name), phase: pending, updated: start.Stored.UnixNano()}, ""
		if start.Data.Parent != nil {
			parent = start.Data.Parent.Instance
		}
		r.setOrigin(start.Stored, parent, start.Data.Tags)
		rows = append(rows, r)
	}
	return rows, err
}
