package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/schedule"
)

// ErrNoSchedule means that no schedule has the name.
var ErrNoSchedule = errors.New("no such schedule")

func noSchedule(name string, err error) error {
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrFinished) {
		return fmt.Errorf("%w: %q", ErrNoSchedule, name)
	}
	return err
}

// SaveSchedule creates a schedule, or changes one. Saving again neither repeats nor loses a tick, and leaves
// a paused schedule paused, so a program can save its schedules each time that it starts.
func (c *Client) SaveSchedule(ctx context.Context, name string, spec schedule.Spec) (Receipt, error) {
	err := cmp.Or(schedule.CheckName(name), spec.Validate())
	if err == nil {
		spec.Input, err = events.CleanPayload(spec.Input)
	}
	if err != nil {
		return Receipt{}, err
	}
	run, err := Start(ctx, c, schedule.Keeper, schedule.Memory{},
		WithID(schedule.InstanceID(name)), WithReuse(), WithEvent(schedule.Orders, schedule.Order{Save: &spec}))
	if err != nil {
		return Receipt{}, err
	}
	return run.Receipt, nil
}

// PauseSchedule makes a schedule skip its ticks, and hold those that are queued, until ResumeSchedule.
func (c *Client) PauseSchedule(ctx context.Context, name string) (Receipt, error) {
	return c.orderSchedule(ctx, name, schedule.Order{Pause: true})
}

// ResumeSchedule undoes PauseSchedule.
func (c *Client) ResumeSchedule(ctx context.Context, name string) (Receipt, error) {
	return c.orderSchedule(ctx, name, schedule.Order{Resume: true})
}

// DeleteSchedule ends a schedule. The instances that it has started go on.
func (c *Client) DeleteSchedule(ctx context.Context, name string) (Receipt, error) {
	return c.orderSchedule(ctx, name, schedule.Order{Delete: true})
}

// TriggerSchedule adds a tick for now, and returns the id that its instance has, or will have when its turn comes.
func (c *Client) TriggerSchedule(ctx context.Context, name string) (id string, _ Receipt, _ error) {
	now := time.Now()
	receipt, err := c.orderSchedule(ctx, name, schedule.Order{Run: []time.Time{now}})
	return schedule.TickID(name, now), receipt, err
}

// BackfillSchedule runs the ticks from one past instant through another, and returns them. Those that have
// an instance already start no second one.
func (c *Client) BackfillSchedule(ctx context.Context, name string, from, through time.Time) ([]time.Time, error) {
	if through.After(time.Now()) {
		return nil, fmt.Errorf("a backfill must end in the past, not at %s", through.Format(time.RFC3339))
	}
	described, err := c.Schedule(ctx, name)
	if err != nil {
		return nil, err
	}
	ticks, err := described.Spec.Ticks()
	if err != nil {
		return nil, err
	}
	due, err := ticks.Between(from, through)
	if err == nil && len(due)+len(described.Queued) > schedule.MaxQueue {
		err = fmt.Errorf("%d ticks are queued already; the limit is %d", len(described.Queued), schedule.MaxQueue)
	}
	if err == nil && len(due) > 0 {
		_, err = c.orderSchedule(ctx, name, schedule.Order{Run: due})
	}
	return due, err
}

func (c *Client) orderSchedule(ctx context.Context, name string, order schedule.Order) (Receipt, error) {
	if err := events.CheckName("schedule", name); err != nil {
		return Receipt{}, err
	}
	receipt, err := Raise(ctx, c, schedule.InstanceID(name), schedule.Orders, order)
	return receipt, noSchedule(name, err)
}

// Schedule describes a schedule and its latest ticks. It needs an orchestrator.
func (c *Client) Schedule(ctx context.Context, name string) (*schedule.Description, error) {
	if err := events.CheckName("schedule", name); err != nil {
		return nil, err
	}
	last, err := history.Last(ctx, c.hub, schedule.InstanceID(name))
	if last != nil {
		if turn, _ := history.TurnOf(last.Header); turn.Phase.Final() {
			err = ErrFinished
		}
	}
	if err != nil {
		return nil, noSchedule(name, err)
	}
	described, err := Query(ctx, c, schedule.InstanceID(name), schedule.Describe, struct{}{})
	if err == nil && described.Orchestration == "" { // it is deleted, and about to end
		err = ErrFinished
	}
	if err != nil {
		return nil, noSchedule(name, err)
	}
	return &described, nil
}

// Schedules lists the hub's schedules by name.
func (c *Client) Schedules(ctx context.Context) ([]schedule.Summary, error) {
	summaries := []schedule.Summary{}
	err := c.eachLive(ctx, schedule.Keeper.Name(), func(status *events.Status) error {
		summary, err := decodeAs[schedule.Summary](c, status.CustomStatus)
		if summary.Name != "" && summary.Orchestration == "" { // it is deleted, and about to end
			return err
		}
		summary.Name = strings.TrimPrefix(status.ID, schedule.InstanceID("")) // one that is not read yet has no status
		summaries = append(summaries, summary)
		return err
	})
	slices.SortFunc(summaries, func(a, b schedule.Summary) int { return cmp.Compare(a.Name, b.Name) })
	return summaries, err
}
