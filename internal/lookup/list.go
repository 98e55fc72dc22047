package lookup

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

// Filter picks instances. Its zero value picks all.
type Filter struct {
	Phase events.Phase
	Name  string
	Limit int
}

func (f Filter) picks(name string, phase events.Phase) bool {
	return (f.Name == "" || f.Name == name) && (f.Phase == "" || f.Phase == phase)
}

// listReaders is how many histories a list loads at once.
const listReaders = 8

// List returns the statuses that a filter picks, the most recently started run first.
func List(ctx context.Context, h *hub.Hub, filter Filter) ([]*events.Status, error) {
	var starts []*unreadStart
	var err error
	if filter.Phase == "" || filter.Phase == events.Pending {
		if starts, err = unreadStarts(ctx, h, ""); err != nil {
			return nil, err
		}
	}
	unread := map[string][]*unreadStart{}
	for _, start := range starts {
		unread[start.Instance] = append(unread[start.Instance], start)
	}
	started, err := pickStarted(ctx, h, filter, func(id string) { delete(unread, id) })
	if err != nil {
		return nil, err
	}

	statuses := []*events.Status{}
	full := func() bool { return filter.Limit > 0 && len(statuses) >= filter.Limit }
	slices.SortStableFunc(starts, func(a, b *unreadStart) int { return b.Stored.Compare(a.Stored) })
	for _, start := range starts {
		if id := start.Instance; unread[id] != nil && start.err == nil && filter.picks(start.Data.Name, events.Pending) && !full() {
			if last, err := history.Last(ctx, h, id); err != nil {
				return nil, err
			} else if last != nil {
				continue // it is older than the turns that were read
			}
			status, err := undecided(ctx, h, id, unread[id])
			if err != nil && !errors.Is(err, ErrRejected) {
				return nil, err
			}
			if delete(unread, id); err == nil && filter.picks(status.Name, status.Phase) {
				statuses = append(statuses, status)
			}
		}
	}
	if filter.Limit > 0 {
		started = started[:min(len(started), filter.Limit-len(statuses))]
	}
	loaded, err := loadAll(ctx, h, started)
	statuses = append(statuses, slices.DeleteFunc(loaded, func(s *events.Status) bool { return s == nil || !filter.picks(s.Name, s.Phase) })...)
	if slices.ContainsFunc(statuses, func(s *events.Status) bool { return !s.Phase.Final() }) && !h.Served(ctx) {
		for _, status := range statuses {
			if !status.Phase.Final() {
				noteUnserved(status, h)
			}
		}
	}
	return statuses, err
}

type candidate struct {
	id       string
	runStart uint64
}

// pickStarted returns the instances that a filter picks, or at least the newest up to its limit. It tells
// seen of each instance that it comes across.
func pickStarted(ctx context.Context, h *hub.Hub, filter Filter, seen func(id string)) ([]candidate, error) {
	info, err := h.History.Info(ctx)
	if err != nil {
		return nil, err
	}
	// The newest turns may fill the limit. Past half as many as there are instances, reading each one's last is the better bet.
	last, worthwhile := info.State.LastSeq, info.State.NumSubjects/2
	for tail := 16 * min(uint64(filter.Limit), worthwhile); tail > 0 && tail < worthwhile; tail *= 4 {
		if candidates, err := pickFrom(ctx, h, filter, last-tail, seen); err != nil || len(candidates) >= filter.Limit {
			return candidates, err
		}
	}
	return pickFrom(ctx, h, filter, 0, seen)
}

// pickFrom picks among the runs that started at a sequence or later.
func pickFrom(ctx context.Context, h *hub.Hub, filter Filter, from uint64, seen func(id string)) ([]candidate, error) {
	picked := map[string]uint64{}
	err := eachLastTurn(ctx, h, from, func(msg jetstream.Msg, seq uint64) {
		_, token := h.Split(msg.Subject())
		id := hub.DecodeID(token)
		seen(id)
		delete(picked, id)
		if turn, err := history.TurnOf(msg.Headers()); err == nil && filter.picks(turn.Name, turn.Phase) {
			picked[id] = (&history.Head{Turn: turn, Seq: seq}).RunStart()
		}
	})
	candidates := make([]candidate, 0, len(picked))
	for id, runStart := range picked {
		if runStart >= from {
			candidates = append(candidates, candidate{id, runStart})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.runStart, a.runStart) })
	return candidates, err
}

func loadAll(ctx context.Context, h *hub.Hub, candidates []candidate) ([]*events.Status, error) {
	statuses := make([]*events.Status, len(candidates))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listReaders)
	for i, c := range candidates {
		group.Go(func() error {
			switch run, err := history.Load(ctx, h, c.id); {
			case errors.Is(err, history.ErrUnreadable):
				statuses[i] = &events.Status{ID: c.id, Phase: events.Blocked, Error: &events.Failure{Message: err.Error()}, WaitingOn: []events.Wait{}}
			case run == nil:
				return err
			default:
				statuses[i] = run.State.Status()
			}
			return nil
		})
	}
	return statuses, group.Wait()
}
