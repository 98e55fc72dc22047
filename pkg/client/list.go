package client

import (
	"cmp"
	"context"
	"slices"

	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/presence"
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
	Activity = presence.Activity
	// Orchestrator is a live replica.
	Orchestrator = presence.Orchestrator
	// Worker is a live worker.
	Worker = presence.Worker
	// Lateness is how long after their time recent timers fired.
	Lateness = index.Lateness
	// FailureGroup is the instances that failed or are blocked in the same way.
	FailureGroup = index.FailureGroup
)

const defaultPageSize = 100

// Page returns summaries, the most recently created first. A Limit of zero means 100.
//
// It asks the index that `durajet ui` and `durajet dev` keep. With neither running it gives the same answer by
// reading headers of the history: all of them, unless the newest instances fill the page.
func (c *Client) Page(ctx context.Context, filter Filter) (*Page, error) {
	filter.Limit = cmp.Or(filter.Limit, defaultPageSize)
	return index.Find(ctx, c.hub, filter)
}

// List is Page with whole statuses, for which it reads each instance's history. A Limit of zero means all.
func (c *Client) List(ctx context.Context, filter Filter) ([]*events.Status, error) {
	statuses, _, err := c.ListPage(ctx, filter)
	return statuses, err
}

// ListPage is List that also returns the After of the following page, which is empty on the last.
func (c *Client) ListPage(ctx context.Context, filter Filter) (_ []*events.Status, next string, _ error) {
	page, err := index.Find(ctx, c.hub, filter)
	if err != nil {
		return nil, "", err
	}
	ids := make([]string, len(page.Instances))
	for i, summary := range page.Instances {
		ids[i] = summary.ID
	}
	statuses, err := lookup.Statuses(ctx, c.hub, ids)
	for _, status := range statuses {
		c.decodeInPlace(&status.Input, &status.Output, &status.CustomStatus)
	}
	return slices.DeleteFunc(statuses, func(s *events.Status) bool { // some have moved on since the page was made
		return filter.Status != "" && s.Phase != filter.Status || filter.Name != "" && s.Name != filter.Name
	}), page.Next, err
}

// Overview sums up the hub. With no index running (see Page), it reads a header of every instance.
func (c *Client) Overview(ctx context.Context) (*Overview, error) { return index.Survey(ctx, c.hub) }
