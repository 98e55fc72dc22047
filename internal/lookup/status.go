// Package lookup answers questions about instances from the streams alone, so it needs no orchestrator.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
)

// The errors of an id that has no history.
var (
	ErrNotFound = errors.New("no such instance")
	ErrRejected = errors.New("rejected")
)

// Status sums up an instance.
func Status(ctx context.Context, h *hub.Hub, id string) (*events.Status, error) {
	_, status, err := Find(ctx, h, id)
	if err == nil {
		Explain(ctx, h, status)
	}
	return status, err
}

// Find returns an instance's history and status. A pending instance has no history.
func Find(ctx context.Context, h *hub.Hub, id string) ([]*events.Event, *events.Status, error) {
	if err := events.CheckInstanceID(id); err != nil {
		return nil, nil, err
	}
	return find(ctx, h, id, func() ([]*unreadStart, error) { return unreadStarts(ctx, h, id) })
}

func find(ctx context.Context, h *hub.Hub, id string, unread func() ([]*unreadStart, error)) ([]*events.Event, *events.Status, error) {
	run, err := history.Load(ctx, h, id)
	// A start moves from the intake to the inbox to the history or the rejections. Looking in that order finds it.
	var starts []*unreadStart
	if run == nil && err == nil {
		if starts, err = unread(); err == nil {
			run, err = history.LoadAny(ctx, h, id)
		}
	}
	if run != nil && run.Purged {
		starts = slices.DeleteFunc(slices.Clone(starts), func(start *unreadStart) bool { return start.buriedBy(&run.Turn) })
		run = nil
	}
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("instance %q: %w", id, err)
	case run != nil:
		return run.Events, run.State.Status(), nil
	}
	status, err := undecided(ctx, h, id, starts)
	return []*events.Event{}, status, err
}

// undecided is the status of an id with no history, given its starts that may be unread.
func undecided(ctx context.Context, h *hub.Hub, id string, starts []*unreadStart) (*events.Status, error) {
	rejection, err := mail.RejectedStart(ctx, h, id)
	if err != nil {
		return nil, err
	}
	if rejection != nil && len(starts) > 0 {
		rejected, err := mail.RejectedRuns(ctx, h, id)
		if err != nil {
			return nil, err
		}
		starts = slices.DeleteFunc(slices.Clone(starts), func(start *unreadStart) bool { return rejected[start.Run] })
	}
	switch winner := slices.IndexFunc(starts, func(start *unreadStart) bool { return start.err == nil }); {
	case winner >= 0:
		return starts[winner].status(), nil
	case len(starts) > 0:
		return nil, fmt.Errorf("the start of %q was %w: %w", id, ErrRejected, starts[len(starts)-1].err)
	case rejection != nil:
		return nil, fmt.Errorf("the start of %q was %w: %s", id, ErrRejected, rejection.Reason)
	default:
		return nil, fmt.Errorf("%w: %q", ErrNotFound, id)
	}
}

// unreadStart is a start above the cursor of its stream. It may have been read since the cursor was saved.
type unreadStart struct {
	*mail.Message
	seq     uint64
	inInbox bool
	err     error // why it will be rejected
}

// buriedBy reports whether the start was dealt with before its id was purged.
func (s *unreadStart) buriedBy(tombstone *history.Turn) bool {
	return s.inInbox && s.seq <= tombstone.Inbox || slices.Contains(tombstone.Runs, s.Run)
}

func (s *unreadStart) status() *events.Status {
	input := s.Data.Input
	if s.Event != "" {
		pair, _ := codec.Unmarshal[mail.Pair](input) // a malformed one shows no input, and will be rejected
		input = pair.Input
	}
	return &events.Status{
		ID: s.Instance, Name: s.Data.Name, Phase: events.Pending, Input: input, Abridged: s.Object != "", WaitingOn: []events.Wait{},
		Why: "Waiting for its start to be read.", Tags: s.Data.Tags, Version: s.Data.Version,
		Run: s.Run, FirstRun: s.Run, CreatedAt: s.Stored.UTC(), UpdatedAt: s.Stored.UTC(),
	}
}

// IsUnread reports whether the start of a run may still be waiting for an orchestrator.
func IsUnread(ctx context.Context, h *hub.Hub, id, run string) (bool, error) {
	starts, err := unreadStarts(ctx, h, id)
	return slices.ContainsFunc(starts, func(start *unreadStart) bool { return start.Run == run }), err
}
