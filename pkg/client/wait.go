package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// pollEvery is how soon a waiter sees what no notice tells it: a blocked instance, or an end whose notice was lost.
const pollEvery = time.Second

// birthGrace is how long an id with no history has to end before the wait searches the backlog for its start.
const birthGrace = 100 * time.Millisecond

// Wait returns an instance's status once it has ended or is blocked. It rides out NATS outages.
func (c *Client) Wait(ctx context.Context, id string) (*events.Status, error) {
	return Attach(c, durable.Orchestration[struct{}, struct{}]{}, id).Wait(ctx)
}

// Wait returns the instance's status once it has ended or is blocked.
func (r *Run[Out]) Wait(ctx context.Context) (*events.Status, error) {
	return r.client.decoded(r.intercepted(ctx, false))
}

func (r *Run[Out]) intercepted(ctx context.Context, outputOnly bool) (*events.Status, error) {
	return intercept(ctx, r.client, Call{Method: "Wait", Instance: r.ID}, func(ctx context.Context) (*events.Status, error) {
		return r.wait(ctx, outputOnly)
	})
}

func (r *Run[Out]) wait(ctx context.Context, outputOnly bool) (*events.Status, error) {
	a := &awaited{id: r.ID, firstRun: r.firstRun, outputOnly: outputOnly}
	if r.ending != nil && r.Decided {
		select {
		case <-r.ending.over:
			if status := a.read(r.ending.notice); status != nil {
				return status, nil
			}
		case <-ctx.Done():
		}
	}
	return r.client.wait(ctx, a)
}

// Result waits for the instance's output. If the instance failed, the error is its *events.Failure, which
// answers errors.Is and errors.As. If it is blocked, the error is ErrBlocked.
func (r *Run[Out]) Result(ctx context.Context) (output Out, _ error) {
	status, err := r.intercepted(ctx, true)
	switch {
	case err != nil:
		return output, err
	case status.Phase == events.Blocked:
		return output, fmt.Errorf("%w: %s", ErrBlocked, status.Block)
	case status.Error != nil:
		return output, status.Error
	}
	if output, err = decodeAs[Out](r.client, status.Output); err != nil {
		return output, fmt.Errorf("output of %s: %w", status.Name, err)
	}
	return output, nil
}

// awaited is the instance that a wait is for.
type awaited struct {
	id       string
	firstRun string // empty if any run of the id will do
	// doubtful says that a live history of the id may be another start's, whose end is not worth waiting for.
	doubtful   bool
	outputOnly bool // an abridged status will do
	// unborn says that the id was seen with no history, so that any notice is about the instance that is awaited.
	unborn  bool
	pending string // the run of a start that was seen to be stored and unread
}

func (c *Client) wait(ctx context.Context, a *awaited) (*events.Status, error) {
	if err := events.CheckInstanceID(a.id); err != nil {
		return nil, err
	}
	notices := make(chan *nats.Msg, 2)
	sub, err := c.hub.Conn.ChanSubscribe(c.hub.OfInstance(hub.Done, a.id), notices)
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only on a closed connection
	for first := true; ; first = false {
		status, err := c.poll(ctx, a)
		switch {
		case status != nil || isFinal(err):
			return status, err
		case c.hub.Conn.IsClosed():
			return nil, nats.ErrConnectionClosed
		case first: // most waits end with a notice before the second poll, and so never read a history
			a.doubtful = a.firstRun != ""
		}
		wait := pollEvery
		if first && a.unborn {
			wait = birthGrace
		}
		select {
		case notice := <-notices:
			if status := a.read(notice.Data); status != nil {
				return status, nil
			}
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// read returns the status in a notice of an end, if it is whole and about this run: a notice can be a
// late repeat about an earlier instance with the same id.
func (a *awaited) read(notice []byte) *events.Status {
	status, err := codec.Unmarshal[events.Status](notice)
	if err != nil || status.Abridged && (!a.outputOnly || string(status.Output) == "null") || status.FirstRun != a.firstRun && (a.firstRun != "" || !a.unborn) {
		return nil
	}
	if status.Phase == events.Failed { // it may have been rewound since, so the history has the last word
		return nil
	}
	if status.Error != nil {
		status.Output = nil // JSON spells none as null
	}
	return status
}

func isFinal(err error) bool {
	return errors.Is(err, ErrNotFound) || errors.Is(err, ErrRejected) || errors.Is(err, ErrExists) || errors.Is(err, history.ErrUnreadable) ||
		stream.Denied(err)
}

// poll returns the status if the wait is over. It reads a whole history only then, or to settle a doubt.
func (c *Client) poll(ctx context.Context, a *awaited) (*events.Status, error) {
	last, err := history.Last(ctx, c.hub, a.id)
	if err != nil {
		return nil, err
	}
	if last != nil && !a.doubtful {
		if turn, err := history.TurnOf(last.Header); err != nil || !turn.Phase.Final() && turn.Phase != events.Blocked {
			return nil, err
		}
	}
	if last == nil && !a.unborn {
		a.unborn = true
		return nil, nil
	}
	if last == nil && a.pending != "" { // looking for it again would read the whole backlog
		if rejected, err := mail.RejectedRuns(ctx, c.hub, a.id); err != nil || !rejected[a.pending] {
			return nil, err
		}
	}
	_, status, err := lookup.Find(ctx, c.hub, a.id)
	switch {
	case err != nil:
		return nil, err
	case status.Events == 0:
		a.pending = status.Run
		return nil, nil
	case a.firstRun != "" && status.FirstRun != a.firstRun:
		return nil, c.whyNotStarted(ctx, a.id, a.firstRun)
	case status.Phase.Final() || status.Phase == events.Blocked:
		return status, nil
	default:
		a.doubtful = false
		return nil, nil
	}
}

// whyNotStarted explains why an id belongs to another run than the caller's, unless that one is still to be decided.
func (c *Client) whyNotStarted(ctx context.Context, id, firstRun string) error {
	rejection, err := mail.RejectedStart(ctx, c.hub, id)
	if err != nil {
		return err
	}
	if rejection != nil && rejection.Run == firstRun {
		return &refusedError{errors.Join(ErrRejected, ErrExists), rejection.Reason}
	}
	if unread, err := lookup.IsUnread(ctx, c.hub, id, firstRun); err != nil || unread {
		return err
	}
	// The start may have been read since the caller looked.
	if _, status, err := lookup.Find(ctx, c.hub, id); err != nil || status.FirstRun == firstRun {
		return err
	}
	return &refusedError{ErrExists, fmt.Sprintf("instance %q exists, and belongs to another start", id)}
}
