package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// ErrNoRetry means that the instance has no call that an action is for.
var ErrNoRetry = errors.New("no such retry")

// RetryPick says which of an instance's calls an action is for. Its zero value picks all that are being retried.
type RetryPick = events.RetryPick

// RetryReceipt says how many calls an action reached, if it is Decided.
type RetryReceipt struct {
	Receipt
	Calls int
}

// Retry acts on the calls of an instance that are being retried: events.RetryNow, RetryPause, RetryResume
// or RetryGiveUp. The act is recorded in the history. Status.Retries lists the calls.
func (c *Client) Retry(ctx context.Context, id string, action events.RetryAction, pick RetryPick) (RetryReceipt, error) {
	if action == events.RetrySupply {
		return RetryReceipt{}, errors.New("supplying a result takes one: use Supply")
	}
	return c.retry(ctx, id, action, pick, nil)
}

// Supply completes an instance's open calls of an activity with a result, in place of any further attempt.
func Supply[In, Out any](ctx context.Context, c *Client, id string, activity durable.Activity[In, Out], result Out) (RetryReceipt, error) {
	payload, err := events.EncodePayload(result)
	if err != nil {
		return RetryReceipt{}, fmt.Errorf("result of %s: %w", activity.Name(), err)
	}
	return c.retry(ctx, id, events.RetrySupply, RetryPick{Activity: activity.Name()}, payload)
}

// SupplyJSON is Supply for the calls that a pick is for. A result of the wrong shape gets ErrRejected.
func (c *Client) SupplyJSON(ctx context.Context, id string, pick RetryPick, result json.RawMessage) (RetryReceipt, error) {
	payload, err := events.CleanPayload(result)
	if err != nil {
		return RetryReceipt{}, fmt.Errorf("the result: %w", err)
	}
	return c.retry(ctx, id, events.RetrySupply, pick, payload)
}

func (c *Client) retry(ctx context.Context, id string, action events.RetryAction, pick RetryPick, result json.RawMessage) (RetryReceipt, error) {
	if err := mail.CheckAction(string(action)); err != nil {
		return RetryReceipt{}, err
	}
	return intercept(ctx, c, Call{"Retry", id, string(action)}, func(ctx context.Context) (RetryReceipt, error) {
		verdict, err := c.sendNamed(ctx, hub.Retry, id, string(action), nats.Header{mail.PickHeader: {mail.EncodePick(pick)}}, result)
		if verdict == nil {
			return RetryReceipt{}, err
		}
		return RetryReceipt{Receipt{Decided: true}, verdict.Count}, nil
	})
}
