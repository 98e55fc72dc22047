package index

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/presence"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/wait"
	"github.com/durajet/durajet/pkg/events"
)

const (
	subjectToken = "index"
	// maxPerAnswer bounds the work of one request. A longer page takes several.
	maxPerAnswer = 5000
	askAgain     = 100 * time.Millisecond
)

// request asks a host for a page, or with no filter for an overview.
type request struct {
	Filter *Filter `json:"filter,omitzero"`
}

// answer is empty if the host has failed. The caller then looks for itself, and meets the cause.
type answer struct {
	Page     *Page     `json:"page,omitzero"`
	Overview *Overview `json:"overview,omitzero"`
	Building bool      `json:"building,omitzero"`
}

// ask returns a host's answer, which is empty if there is no host that works.
func ask(ctx context.Context, h *hub.Hub, r request) answer {
	ctx, cancel := context.WithTimeout(ctx, stream.Timeout)
	defer cancel()
	body, err := codec.Marshal(&r)
	if err != nil {
		return answer{}
	}
	reply, err := stream.UnlessDenied(ctx, h.Conn, h.Of(subjectToken), func(ctx context.Context) (*nats.Msg, error) {
		return h.Conn.RequestWithContext(ctx, h.Of(subjectToken), body)
	})
	if err != nil {
		return answer{}
	}
	a, err := codec.Unmarshal[answer](reply.Data)
	if err != nil {
		return answer{}
	}
	return *a
}

// await is ask that waits for a host to finish building, which takes no longer than a scan beside it would.
func await(ctx context.Context, h *hub.Hub, r request) answer {
	for {
		if a := ask(ctx, h, r); !a.Building {
			return a
		}
		wait.For(ctx, askAgain)
	}
}

// Find returns the first page of a filter. A limit of zero means all.
func Find(ctx context.Context, h *hub.Hub, filter Filter) (*Page, error) {
	all := &Page{Instances: []Summary{}}
	for {
		page, err := findSome(ctx, h, filter)
		if err != nil {
			return nil, err
		}
		all.Instances, all.Next = append(all.Instances, page.Instances...), page.Next
		if page.Next == "" || len(page.Instances) == filter.Limit {
			return all, nil
		}
		filter.After, filter.Limit = page.Next, max(0, filter.Limit-len(page.Instances))
	}
}

// findSome returns as much of a page as one answer holds.
func findSome(ctx context.Context, h *hub.Hub, filter Filter) (*Page, error) {
	q, err := compile(filter)
	if err != nil {
		return nil, err
	}
	a := ask(ctx, h, request{&filter})
	if a.Page != nil {
		return a.Page, nil
	}
	if page, err := scanTail(ctx, h, q); page != nil || err != nil {
		return page, err
	}
	if a.Building {
		if a = await(ctx, h, request{&filter}); a.Page != nil {
			return a.Page, nil
		}
	}
	m, unread, err := scanAll(ctx, h)
	if err != nil {
		return nil, err
	}
	return m.search(q, unread), nil
}

// Counts returns how many instances are in each phase, or nil if no host has that at hand.
func Counts(ctx context.Context, h *hub.Hub) map[events.Phase]int {
	if overview := ask(ctx, h, request{}).Overview; overview != nil {
		return overview.Counts
	}
	return nil
}

// Survey returns the overview of a hub.
func Survey(ctx context.Context, h *hub.Hub) (*Overview, error) {
	var (
		overview *Overview
		live     Overview
	)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		if overview = await(ctx, h, request{}).Overview; overview != nil {
			return nil
		}
		m, unread, err := scanAll(ctx, h)
		if err == nil {
			overview = m.tally(unread, time.Now())
		}
		return err
	})
	parts.Go(func() (err error) {
		if live.Workers, err = presence.Workers(ctx, h); err == nil {
			live.Activities, err = presence.Activities(ctx, h, live.Workers)
		}
		return err
	})
	parts.Go(func() (err error) {
		live.Orchestrators, err = presence.Orchestrators(ctx, h)
		return err
	})
	if err := parts.Wait(); err != nil {
		return nil, err
	}
	overview.Workers, overview.Activities, overview.Orchestrators = live.Workers, live.Activities, live.Orchestrators
	return overview, nil
}
