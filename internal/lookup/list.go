package lookup

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

// listReaders is how many histories a list loads at once.
const listReaders = 8

// Statuses returns the statuses of those of the ids that exist, in their order.
func Statuses(ctx context.Context, h *hub.Hub, ids []string) ([]*events.Status, error) {
	backlog := sync.OnceValues(func() (map[string][]*unreadStart, error) {
		starts, err := unreadStarts(ctx, h, "")
		byID := map[string][]*unreadStart{}
		for _, start := range starts {
			byID[start.Instance] = append(byID[start.Instance], start)
		}
		return byID, err
	})
	statuses := make([]*events.Status, len(ids))
	readers, reading := errgroup.WithContext(ctx)
	readers.SetLimit(listReaders)
	for i, id := range ids {
		readers.Go(func() (err error) {
			_, statuses[i], err = find(reading, h, id, func() ([]*unreadStart, error) {
				byID, err := backlog()
				return byID[id], err
			})
			switch {
			case errors.Is(err, history.ErrUnreadable):
				statuses[i] = &events.Status{
					ID: id, Phase: events.Blocked, Error: &events.Failure{Message: err.Error()}, WaitingOn: []events.Wait{},
					Why: "Blocked: its history cannot be read.",
				}
			case !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrRejected):
				return err
			}
			return nil
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	statuses = slices.DeleteFunc(statuses, func(s *events.Status) bool { return s == nil })
	Explain(ctx, h, statuses...)
	return statuses, nil
}
