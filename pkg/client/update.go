package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// Update sends a request to a running instance and waits for its answer. If the instance's check refuses
// it, the error is ErrRejected and also the check's own, and nothing is recorded. With WithKey, a repeat
// applies nothing and gets the first one's answer.
func Update[In, Out any](ctx context.Context, c *Client, id string, update durable.Update[In, Out], input In, options ...RaiseOption) (Out, error) {
	return request[In, Out](c, "update "+update.Name(), input, c.updater(ctx, id, update.Name(), options))
}

// UpdateJSON is Update by name.
func (c *Client) UpdateJSON(ctx context.Context, id, name string, input json.RawMessage, options ...RaiseOption) (json.RawMessage, error) {
	return c.requestJSON("update "+name, input, c.updater(ctx, id, name, options))
}

func (c *Client) updater(ctx context.Context, id, name string, options []RaiseOption) exchange {
	return func(input json.RawMessage) (json.RawMessage, error) {
		if err := events.CheckName("update", name); err != nil {
			return nil, err
		}
		key := cmp.Or(keyOf(options), nuid.Next())
		return intercept(ctx, c, Call{"Update", id, name}, func(ctx context.Context) (json.RawMessage, error) {
			answer, err := c.update(ctx, id, name, key, input)
			if err == nil && answer.Failure != nil {
				err = answer.Failure
			}
			if err != nil {
				return nil, fmt.Errorf("update %s: %w", name, err)
			}
			return answer.Output, nil
		})
	}
}

func (c *Client) update(ctx context.Context, id, name, key string, input json.RawMessage) (*mail.Verdict, error) {
	stored, answers := mail.StoredKey(mail.EncodeKey(key)), make(chan *nats.Msg, 2)
	sub, err := c.hub.Conn.ChanSubscribe(mail.AnswerSubject(c.hub.Subjects, id, stored), answers)
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only on a closed connection
	verdict, err := c.sendNamed(ctx, hub.Update, id, name, keyed(key), input)
	if verdict == nil {
		return nil, cmp.Or(err, ErrUndecided)
	}
	wait := pollEvery
	if verdict.Repeat {
		wait = 0
	}
	for read := uint64(0); !c.hub.Conn.IsClosed(); wait = pollEvery {
		select {
		case notice := <-answers:
			if len(notice.Data) > 0 {
				return codec.Unmarshal[mail.Verdict](notice.Data)
			}
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		// A notice goes out before a new run replaces the history, so one that has come is newer than none found.
		if answer := c.findAnswer(ctx, id, stored, &read); answer != nil && len(answers) == 0 {
			return answer, nil
		}
	}
	return nil, nats.ErrConnectionClosed
}

// findAnswer looks in the history, unless that still ends at the sequence read. It returns nil if the
// update is being applied, or if it cannot tell.
func (c *Client) findAnswer(ctx context.Context, id, key string, read *uint64) *mail.Verdict {
	if last, err := history.StoreOf(c.hub).LastSeq(ctx, id); err != nil || last != 0 && last == *read {
		return nil
	}
	run, err := history.Load(ctx, c.hub, id)
	if err != nil {
		return nil
	}
	unanswered := fmt.Errorf("%w, or has been replaced with its answer", durable.ErrUnanswered)
	for i := 0; run != nil && i < len(run.Events); i++ {
		switch e := run.Events[len(run.Events)-1-i]; {
		case e.Key != key:
		case e.Type == events.UpdateCompleted:
			return &mail.Verdict{Output: e.Output, Failure: e.Failure}
		case run.State.Ended != nil:
			return &mail.Verdict{Failure: events.NewFailure(durable.ErrUnanswered)}
		case e.Type == events.UpdateRequested:
			*read = run.Seq
			return nil
		}
	}
	return &mail.Verdict{Failure: events.NewFailure(unanswered)}
}
