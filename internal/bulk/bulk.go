// Package bulk does one thing to every instance that a filter picks.
package bulk

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const (
	// atOnce is enough for the writes to share their fsyncs.
	atOnce = 64
	// maxErrors bounds the errors that a report spells out.
	maxErrors = 20
)

// Action is something to do to an instance.
type Action struct {
	// Phases are those in which it makes sense.
	Phases []events.Phase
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
}

// Pick makes a plan, and changes nothing. A filter's Limit counts only the instances that the action is for.
func Pick(ctx context.Context, c *client.Client, filter client.Filter, action Action) (*Plan, error) {
	plan, limit := &Plan{Action: action, Instances: []client.Summary{}, status: filter.Status}, filter.Limit
	if filter.Limit = math.MaxInt32; filter.Status == "" && len(action.Phases) == 1 {
		filter.Status = action.Phases[0]
	}
	page, err := c.Page(ctx, filter)
	if err != nil {
		return nil, err
	}
	picked := slices.DeleteFunc(page.Instances, func(s client.Summary) bool { return !slices.Contains(action.Phases, s.Phase) })
	if action.Wants != nil {
		if picked, err = plan.narrow(ctx, c, picked); err != nil {
			return nil, err
		}
	}
	if limit > 0 {
		picked = picked[:min(limit, len(picked))]
	}
	plan.Instances = append(plan.Instances, picked...)
	return plan, nil
}

func (p *Plan) narrow(ctx context.Context, c *client.Client, picked []client.Summary) ([]client.Summary, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range picked {
		group.Go(func() error {
			status, err := p.recheck(ctx, c, picked[i])
			if status == nil {
				picked[i].ID = ""
			}
			return err
		})
	}
	err := group.Wait()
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
		picked.Phase != events.Pending && !status.CreatedAt.Equal(picked.CreatedAt) || p.Wants != nil && !p.Wants(status) {
		return nil, err
	}
	return status, nil
}

func isMoot(err error) bool {
	return errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrFinished) || errors.Is(err, client.ErrNoRetry)
}

// Report says what came of a plan.
type Report struct {
	Matched   int `json:"matched"`
	Done      int `json:"done"`
	Undecided int `json:"undecided"` // stored, and no orchestrator has answered
	Changed   int `json:"changed"`   // left alone, because they had moved on since they were picked
	Failed    int `json:"failed"`
	// Errors are those of the first that failed, by id.
	Errors map[string]string `json:"errors,omitempty"`
}

// Run carries a plan out, and calls progress after each instance. One that fails does not stop the others.
func (p *Plan) Run(ctx context.Context, c *client.Client, progress func()) *Report {
	report := &Report{Matched: len(p.Instances), Errors: map[string]string{}}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, picked := range p.Instances {
		group.Go(func() error {
			var receipt client.Receipt
			status, err := p.recheck(ctx, c, picked)
			if status != nil {
				receipt, err = p.Do(ctx, c, status)
			}
			mu.Lock()
			defer mu.Unlock()
			report.count(picked.ID, status != nil, receipt, err)
			progress()
			return nil
		})
	}
	_ = group.Wait() // the report has the errors
	return report
}

func (r *Report) count(id string, tried bool, receipt client.Receipt, err error) {
	switch {
	case isMoot(err) || err == nil && !tried:
		r.Changed++
	case errors.Is(err, client.ErrUndecided) || err == nil && !receipt.Decided:
		r.Undecided++
	case err == nil:
		r.Done++
	default:
		if r.Failed++; len(r.Errors) < maxErrors {
			r.Errors[id] = err.Error()
		}
	}
}
