package index

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/stream"
)

const (
	// turnsPerGuess is how many of the newest turns are read at first for each instance of a page.
	turnsPerGuess = 16
	// longHistories is the mean number of turns past which it is cheaper to get two turns of each instance than every header.
	longHistories = 24
	firstReaders  = 16
)

// scanAll makes a model of a whole hub for one question.
func scanAll(ctx context.Context, h *hub.Hub) (m *model, unread []row, err error) {
	m = newModel(h)
	if err := m.backlog.Update(ctx, h); err != nil {
		return nil, nil, err
	}
	info, err := h.History.Info(ctx)
	if err != nil {
		return nil, nil, err
	}
	if m.front = info.State.FirstSeq; info.State.Msgs > longHistories*info.State.NumSubjects {
		if err := m.readEnds(ctx); err != nil {
			return nil, nil, err
		}
	}
	if err := m.readOn(ctx, max(info.State.LastSeq, m.cursor+1)); err != nil {
		return nil, nil, err
	}
	unread, err = m.unread(ctx)
	return m, unread, err
}

// readEnds fills an empty model from the first and the last turn of each run.
func (m *model) readEnds(ctx context.Context) error {
	bySubject := map[string]*stream.Msg{}
	err := m.hub.History.LastHeaders(ctx, m.hub.Of(hub.History, ">"), func(turn *stream.Msg) bool {
		bySubject[turn.Subject], m.cursor = turn, turn.Sequence
		return true
	})
	if err != nil {
		return err
	}
	lasts := slices.Collect(maps.Values(bySubject))
	firsts := make([]*stream.Msg, len(lasts))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(firstReaders)
	for i, last := range lasts {
		if turn, err := history.TurnOf(last.Header); err == nil && turn.Count > 0 {
			readers.Go(func() (err error) {
				if firsts[i], err = m.hub.History.At(ctx, turn.First); firsts[i] != nil {
					firsts[i].Data = nil
				}
				return err
			})
		}
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	for _, turn := range slices.Concat(firsts, lasts) {
		if turn != nil { // else a new run has replaced it, and is beyond the cursor
			m.apply(turn)
		}
	}
	return nil
}

// scanTail answers a query from the newest turns alone, or returns nil if a few of them do not settle it.
func scanTail(ctx context.Context, h *hub.Hub, q *query) (*Page, error) {
	info, err := h.History.Info(ctx)
	if err != nil {
		return nil, err
	}
	worthwhile := min(info.State.Msgs/8, 2*info.State.NumSubjects)
	backlog := &lookup.Backlog{NoInputs: true} // each round reads on from the last
	for tail := turnsPerGuess * min(uint64(q.Limit), worthwhile); tail > 0 && tail < worthwhile; tail *= 4 {
		m := newModel(h)
		m.backlog, m.cursor, m.tailOnly = backlog, info.State.LastSeq-tail, true
		if page, err := m.searchTail(ctx, q); page != nil || err != nil {
			return page, err
		}
	}
	return nil, nil
}

// searchTail answers a query from the turns after the cursor, or returns nil if older ones could matter.
func (m *model) searchTail(ctx context.Context, q *query) (*Page, error) {
	h := m.hub
	if err := m.backlog.Update(ctx, h); err != nil {
		return nil, err
	}
	edge, err := h.History.Next(ctx, h.Of(hub.History, ">"), m.cursor+1)
	if edge == nil {
		return nil, err
	}
	last, err := h.History.LastSeq(ctx, h.Of(hub.History, ">"))
	if err == nil {
		err = m.readOn(ctx, last)
	}
	if err != nil {
		return nil, err
	}
	unread, err := m.unread(ctx)
	if err != nil {
		return nil, err
	}
	// Every instance that was created since the edge is in the model.
	page, reach := m.search(q, unread), q.Since
	if page.Next != "" {
		reach = page.Instances[len(page.Instances)-1].CreatedAt
	}
	if !reach.After(edge.Time) {
		return nil, nil
	}
	for _, s := range page.Instances { // a start can be for an id that was taken before the edge
		if m.find(s.ID) == nil {
			if turn, err := history.Last(ctx, h, s.ID); turn != nil || err != nil {
				return nil, err
			}
		}
	}
	return page, nil
}
