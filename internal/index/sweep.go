package index

import (
	"context"

	"github.com/durajet/durajet/internal/stream"
)

// sweepStep is how many headers a sweep reads at a time, which bounds its load and how long it delays an answer.
const sweepStep = 5000

// sweep is a search for the rows of histories that were removed without a trace: by retention, by hand, or by
// a purge whose tombstone came and went unseen.
type sweep struct {
	missing int    // how many are still to be found
	next    uint64 // where to look
	wrapped bool
}

// dropRemoved takes one step of a sweep, if there are more rows than the history has subjects.
func (s *server) dropRemoved(ctx context.Context) error {
	if s.sweep.missing <= 0 {
		info, err := s.hub.History.Info(ctx)
		if err != nil {
			return err
		}
		if s.sweep = (sweep{missing: len(s.rows) - int(info.State.NumSubjects)}); s.sweep.missing <= 0 {
			return nil
		}
		s.sweep.next = s.oldestEnd() // that is where retention works
	}
	from, through, present := s.sweep.next, s.cursor, map[uint64]bool{}
	err := s.hub.History.Headers(ctx, from, func(turn *stream.Msg) bool {
		if present[turn.Sequence] = true; len(present) == sweepStep {
			through = min(through, turn.Sequence)
		}
		return turn.Sequence < through
	})
	if err != nil {
		return err
	}
	if !present[through] { // the read ended early: the turns are gone, or a replica lags
		seen := from - 1
		for seq := range present {
			seen = max(seen, seq)
		}
		if next, err := s.hub.History.Next(ctx, ">", seen+1); err != nil {
			return err
		} else if next != nil && next.Sequence <= through {
			through = next.Sequence - 1
		}
	}
	// A row whose turn a new run has just replaced goes too, and comes back before anyone is answered.
	s.sweep.missing -= s.removeAll(func(r *row) bool { return from <= r.seq && r.seq <= through && !present[r.seq] })
	switch {
	case through < s.cursor:
		s.sweep.next = through + 1
	case s.sweep.wrapped:
		s.sweep = sweep{}
	default:
		s.sweep.next, s.sweep.wrapped = 1, true
	}
	return nil
}

// oldestEnd is the lowest sequence at which an instance ended.
func (s *server) oldestEnd() uint64 {
	oldest := s.cursor
	for i := range s.rows {
		if r := &s.rows[i]; r.seq < oldest && phases[r.phase].Final() {
			oldest = r.seq
		}
	}
	return oldest
}
