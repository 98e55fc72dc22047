package api

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// maxPurged bounds one request to purge by filter, so that it is answered in time.
const maxPurged = 1000

type receipt struct {
	ID      string `json:"id"`
	Decided bool   `json:"decided"`
	Joined  bool   `json:"joined,omitzero"`
	Purged  int    `json:"purged,omitzero"`
}

// endpoints are by their subjects, after "api.".
func endpoints(c *client.Client) map[string]endpoint {
	ordered := func(method func(context.Context, string, string) (client.Receipt, error)) endpoint {
		return typed(func(ctx context.Context, id string, o order) (receipt, error) {
			r, err := method(ctx, id, o.Reason)
			return receipt{ID: id, Decided: r.Decided}, err
		})
	}
	status := typed(func(ctx context.Context, id string, _ order) (*events.Status, error) {
		status, err := c.Status(ctx, id)
		if err != nil {
			return nil, err
		}
		return status.Fitted(), nil
	})
	return map[string]endpoint{
		"cancel.>": ordered(c.Cancel), "terminate.>": ordered(c.Terminate), "rewind.>": ordered(c.Rewind),
		"suspend.>": ordered(c.Suspend), "resume.>": ordered(c.Resume),
		"status.>": func(ctx context.Context, id string, _ []byte) ([]byte, error) {
			return status(ctx, id, nil) // whatever the body is
		},
		"start.*": typed(func(ctx context.Context, name string, s start) (receipt, error) {
			run, err := c.StartJSON(ctx, name, s.Input, s.options()...)
			if err != nil {
				return receipt{}, err
			}
			return receipt{ID: run.ID, Decided: run.Decided, Joined: run.Joined}, nil
		}),
		"raise.>": typed(func(ctx context.Context, id string, m message) (receipt, error) {
			r, err := c.RaiseJSON(ctx, id, m.Name, m.Data, client.WithKey(m.Key))
			return receipt{ID: id, Decided: r.Decided}, err
		}),
		"query.>": typed(func(ctx context.Context, id string, m message) (json.RawMessage, error) {
			return c.QueryJSON(ctx, id, m.Name, m.Data)
		}),
		"update.>": typed(func(ctx context.Context, id string, m message) (json.RawMessage, error) {
			return c.UpdateJSON(ctx, id, m.Name, m.Data, client.WithKey(m.Key))
		}),
		"purge.>": typed(func(ctx context.Context, id string, p purge) (receipt, error) {
			var options []client.PurgeOption
			if p.Children {
				options = append(options, client.WithChildren())
			}
			count, err := c.Purge(ctx, id, options...)
			return receipt{ID: id, Decided: true, Purged: count}, err
		}),
		"purge": typed(func(ctx context.Context, _ string, p purgeMany) (*bulk.Report, error) {
			if p.Yes {
				p.Filter.Limit = min(cmp.Or(p.Filter.Limit, maxPurged), maxPurged)
			}
			plan, err := bulk.Pick(ctx, c, p.Filter.Filter, bulk.Purge(p.Children))
			if err != nil {
				return nil, err
			}
			if !p.Yes {
				return &bulk.Report{Matched: len(plan.Instances)}, nil
			}
			return plan.Run(ctx, c, func() {}), nil
		}),
		"list": typed(func(ctx context.Context, _ string, l list) (*client.Page, error) { return c.Page(ctx, l.Filter) }),
	}
}
