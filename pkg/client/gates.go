package client

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
)

// Gate is the breaker and the limits of one activity and key. Its State is "closed", "open", "probing" or "ramping".
type Gate = gate.Status

// Gates lists the breakers and limits that are in use, by activity and key. With no orchestrator up, only
// the state of each breaker is known.
func (c *Client) Gates(ctx context.Context) ([]Gate, error) {
	gates := []Gate{}
	served := c.hub.Served(ctx)
	err := c.eachLive(ctx, events.GateName, func(status *events.Status) error {
		var g Gate
		var err error
		if served && status.Phase == events.Running {
			g, err = Query(ctx, c, status.ID, gate.Inspect, struct{}{})
		}
		if g.Activity == "" && (err == nil || errors.Is(err, ErrRejected) || errors.Is(err, ErrNotFound)) {
			g.Activity, g.Key = gate.Split(status.ID)
			g.Circuit, err = decodeAs[gate.Circuit](c, status.CustomStatus)
		}
		gates = append(gates, g)
		return err
	})
	slices.SortFunc(gates, func(a, b Gate) int { return cmp.Or(cmp.Compare(a.Activity, b.Activity), cmp.Compare(a.Key, b.Key)) })
	return gates, err
}

// eachLive visits the instances of one of the engine's own orchestrations that have not ended.
func (c *Client) eachLive(ctx context.Context, name string, visit func(*events.Status) error) error {
	page, err := index.Find(ctx, c.hub, Filter{Name: name})
	if err != nil {
		return err
	}
	var ids []string
	for _, summary := range page.Instances {
		if !summary.Phase.Final() {
			ids = append(ids, summary.ID)
		}
	}
	statuses, err := lookup.Statuses(ctx, c.hub, ids)
	for _, status := range statuses {
		if err == nil && !status.Phase.Final() {
			err = visit(status)
		}
	}
	return err
}

// OpenBreaker holds the tasks of an activity that has a breaker or a limit, until CloseBreaker. key is empty
// for an activity with none.
func (c *Client) OpenBreaker(ctx context.Context, activity, key, reason string) (Receipt, error) {
	return c.signalGate(ctx, activity, key, gate.Signal{Op: gate.Trip, Reason: events.Clip(cmp.Or(reason, gate.ByOperator), mail.MaxReason)})
}

// CloseBreaker lets all of the held tasks go at once, within the activity's limits.
func (c *Client) CloseBreaker(ctx context.Context, activity, key string) (Receipt, error) {
	return c.signalGate(ctx, activity, key, gate.Signal{Op: gate.Reset})
}

func (c *Client) signalGate(ctx context.Context, activity, key string, signal gate.Signal) (Receipt, error) {
	if err := events.CheckName("activity", activity); err != nil {
		return Receipt{}, err
	}
	run, err := Start(ctx, c, gate.Keeper, gate.Memory{}, WithID(events.GateID(activity, key)), WithReuse(), WithEvent(gate.Signals, signal))
	if err != nil {
		return Receipt{}, err
	}
	return run.Receipt, nil
}
