// Package bulk does one thing to every instance that a filter picks.
package bulk

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// atOnce is enough for the writes to share their fsyncs.
const atOnce = 64

// Action is something to do to an instance.
type Action struct {
	// Phases are those in which it makes sense.
	Phases []events.Phase
	// ThroughParents leaves out an instance whose parent is picked: the parent passes the action on, and fails if it comes second.
	ThroughParents bool
	// Wants, if set, narrows that by the whole status.
	Wants func(*events.Status) bool
	Do    func(context.Context, *client.Client, *events.Status) (client.Receipt, error)
}

// Order is the action of a method such as (*client.Client).Cancel.
func Order(method func(*client.Client, context.Context, string, string) (client.Receipt, error), reason string, phases ...events.Phase) Action {
	return Action{Phases: phases, Do: func(ctx context.Context, c *client.Client, s *events.Status) (client.Receipt, error) {
		return method(c, ctx, s.ID, reason)
	}}
}

// Purge is the action that purges finished instances.
func Purge(children bool) Action {
	final := slices.DeleteFunc(events.Phases(), func(p events.Phase) bool { return !p.Final() })
	return Action{Phases: final, Do: func(ctx context.Context, c *client.Client, s *events.Status) (client.Receipt, error) {
		options := []client.PurgeOption{client.OnlyRun(s.FirstRun)}
		if children {
			options = append(options, client.WithChildren())
		}
		_, err := c.Purge(ctx, s.ID, options...)
		return client.Receipt{Decided: true}, err
	}}
}

// Plan is an action and the instances that it is for.
type Plan struct {
	Action
	Instances []client.Summary
	status    events.Phase
	// firstRuns, by id, tell pending instances from their successors. Their time of creation can still change.
	firstRuns map[string]string
}

// Pick makes a plan, and changes nothing. A filter's Limit counts only the instances that the action is for.
func Pick(ctx context.Context, c *client.Client, filter client.Filter, action Action) (*Plan, error) {
	plan, limit := &Plan{Action: action, Instances: []client.Summary{}, status: filter.Status, firstRuns: map[string]string{}}, filter.Limit
	if filter.Limit = math.MaxInt32; filter.Status == "" && len(action.Phases) == 1 {
		filter.Status = action.Phases[0]
	}
	page, err := c.Page(ctx, filter)
	if err != nil {
		return nil, err
	}
	picked := slices.DeleteFunc(page.Instances, func(s client.Summary) bool { return !slices.Contains(action.Phases, s.Phase) })
	if picked, err = plan.narrow(ctx, c, picked); err != nil {
		return nil, err
	}
	if action.ThroughParents {
		ids := map[string]bool{}
		for _, s := range picked {
			ids[s.ID] = true
		}
		picked = slices.DeleteFunc(picked, func(s client.Summary) bool { return ids[s.Parent] })
	}
	if limit > 0 {
		picked = picked[:min(limit, len(picked))]
	}
	plan.Instances = append(plan.Instances, picked...)
	return plan, nil
}

// narrow reads the statuses of the instances of which a summary says too little.
func (p *Plan) narrow(ctx context.Context, c *client.Client, picked []client.Summary) ([]client.Summary, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	firstRuns := make([]string, len(picked))
	for i := range picked {
		if p.Wants == nil && picked[i].Phase != events.Pending {
			continue
		}
		group.Go(func() error {
			status, err := p.recheck(ctx, c, picked[i])
			if status == nil {
				picked[i].ID = ""
			} else {
				firstRuns[i] = status.FirstRun
			}
			return err
		})
	}
	err := group.Wait()
	for i, run := range firstRuns {
		if run != "" {
			p.firstRuns[picked[i].ID] = run
		}
	}
	return slices.DeleteFunc(picked, func(s client.Summary) bool { return s.ID == "" }), err
}

// recheck returns an instance's status, or nil if it is no longer what was picked: someone may have taken
// minutes to confirm the plan.
func (p *Plan) recheck(ctx context.Context, c *client.Client, picked client.Summary) (*events.Status, error) {
	status, err := c.Status(ctx, picked.ID)
	if isMoot(err) {
		return nil, nil
	}
	if err != nil || !slices.Contains(p.Phases, status.Phase) || p.status != "" && status.Phase != p.status ||
		!p.isSame(picked, status) || p.Wants != nil && !p.Wants(status) {
		return nil, err
	}
	return status, nil
}

func (p *Plan) isSame(picked client.Summary, status *events.Status) bool {
	if run, known := p.firstRuns[picked.ID]; known {
		return status.FirstRun == run
	}
	if picked.Phase == events.Pending {
		return status.Name == picked.Name && maps.Equal(status.Tags, picked.Tags)
	}
	return status.CreatedAt.Equal(picked.CreatedAt)
}

func isMoot(err error) bool {
	return errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrFinished) || errors.Is(err, client.ErrNoRetry)
}
