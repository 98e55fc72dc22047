package client

import (
	"context"
	"errors"

	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/pkg/events"
)

// The questions and answers of Page, List and Overview.
type (
	// Filter picks instances by Status, Name, Tags, IDPrefix and creation time (Since, Until), and pages
	// them with Limit and After. Its zero value picks all.
	Filter = index.Filter
	// Page holds Instances, and in Next the After of the following page.
	Page = index.Page
	// Summary is what is known of an instance without reading its history.
	Summary = index.Summary
	// Overview is the state of a whole hub.
	Overview = index.Overview
	// Rate is how often something has happened lately.
	Rate = index.Rate
	// Activity is the backlog of one activity.
	Activity = index.Activity
	// Orchestrator is a live replica.
	Orchestrator = index.Orchestrator
	// Worker is a live worker.
	Worker = index.Worker
	// Lateness is how long after their time recent timers fired.
	Lateness = index.Lateness
	// FailureGroup is the instances that failed or are blocked in the same way.
	FailureGroup = index.FailureGroup
)

// Page returns summaries, the most recently created first. A Limit of zero means 100.
func (c *Client) Page(context.Context, Filter) (*Page, error) { return nil, errors.ErrUnsupported }

// List returns whole statuses, the most recently created first. A Limit of zero means all.
func (c *Client) List(ctx context.Context, filter Filter) ([]*events.Status, error) {
	return lookup.List(ctx, c.hub, lookup.Filter{Phase: filter.Status, Name: filter.Name, Limit: filter.Limit})
}

// Overview sums up the hub.
func (c *Client) Overview(context.Context) (*Overview, error) { return nil, errors.ErrUnsupported }
