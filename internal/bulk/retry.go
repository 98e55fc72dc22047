package bulk

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// moot is the state in which an action would change nothing.
var moot = map[events.RetryAction]events.RetryState{
	events.RetryNow: events.RetryRunning, events.RetryPause: events.RetryPaused, events.RetryResume: events.RetryWaiting,
}

// RetryOrder is what to do to the calls that a pick is for.
type RetryOrder struct {
	Action events.RetryAction
	Pick   client.RetryPick
	Result json.RawMessage // for events.RetrySupply
}

// Send gives the order to one instance.
func (o RetryOrder) Send(ctx context.Context, c *client.Client, id string) (client.RetryReceipt, error) {
	if o.Action == events.RetrySupply {
		return c.SupplyJSON(ctx, id, o.Pick, o.Result)
	}
	return c.Retry(ctx, id, o.Action, o.Pick)
}

// Retry is the action of an order. It leaves alone the calls that have not failed.
func Retry(o RetryOrder) Action {
	o.Pick.FailedOnly = true
	return Action{
		Phases: []events.Phase{events.Running},
		Wants: func(s *events.Status) bool {
			return s.MoreRetries > 0 || slices.ContainsFunc(s.Retries, func(r events.Retry) bool { return o.Pick.Picks(&r) && r.State != moot[o.Action] })
		},
		Do: func(ctx context.Context, c *client.Client, s *events.Status) (client.Receipt, error) {
			receipt, err := o.Send(ctx, c, s.ID)
			return receipt.Receipt, err
		},
	}
}
