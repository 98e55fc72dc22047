package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/rehearsal"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// checkers is how many instances are read and replayed at once.
const checkers = 8

// CheckDeploy replays every unfinished instance of the hub against the bindings, and reports those that
// would block. It stores nothing and runs no activity, so it is safe beside the live orchestrators. The
// function of a SideEffect can be called. Of c it uses Hub, MaxEvents and TurnTimeout.
func (c Config) CheckDeploy(ctx context.Context, nc *nats.Conn, bindings ...durable.Binding) (*DeployReport, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	registry, err := durable.NewRegistry(slog.New(slog.DiscardHandler), instance.WithBuiltIns(bindings)...)
	if err != nil {
		return nil, err
	}
	check := &checker{build: rehearsal.Build{Registry: registry, MaxEvents: c.MaxEvents, TurnTimeout: cmp.Or(c.TurnTimeout, DefaultTurnTimeout)}}
	if check.hub, err = hub.Open(ctx, nc, c.Hub, hub.Options{MustExist: true}); err != nil {
		return nil, err
	}
	ids, err := unfinished(ctx, check.hub)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(checkers)
	for _, id := range ids {
		group.Go(func() error { return check.instance(ctx, id) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(check.report.Misfits, func(a, b Misfit) int { return cmp.Compare(a.ID, b.ID) })
	return &check.report, nil
}

// unfinished reads every header, because asking for the last of each instance would hold up the hub's writes.
func unfinished(ctx context.Context, h *hub.Hub) ([]string, error) {
	open := map[string]bool{}
	err := h.History.Headers(ctx, 1, func(msg *stream.Msg) bool {
		_, token := h.Split(msg.Subject)
		if turn, _ := history.TurnOf(msg.Header); turn.Purged || turn.Phase.Final() {
			delete(open, hub.DecodeID(token))
		} else {
			open[hub.DecodeID(token)] = true
		}
		return true
	})
	return slices.Sorted(maps.Keys(open)), err
}

type checker struct {
	hub   *hub.Hub
	build rehearsal.Build
	// stuck has the id of an instance for each version whose code did not come back. Another try would cost
	// the turn timeout, and a core for good.
	stuck sync.Map

	mu     sync.Mutex
	report DeployReport
}

func (c *checker) instance(ctx context.Context, id string) error {
	misfit := Misfit{ID: id}
	switch run, err := history.Load(ctx, c.hub, id); {
	case errors.Is(err, history.ErrUnreadable):
		misfit.Block = &events.Block{Reason: err.Error()}
	case err != nil:
		return fmt.Errorf("read instance %q: %w", id, err)
	case run == nil || run.Phase.Final():
		return nil
	default:
		misfit.Name, misfit.Version, misfit.Phase = run.State.Started.Name, run.State.Started.Version, run.Phase
		if misfit.Block, err = c.try(ctx, misfit, run); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.report.Checked++; misfit.Block != nil {
		c.report.Misfits = append(c.report.Misfits, misfit)
	}
	return nil
}

func (c *checker) try(ctx context.Context, m Misfit, run *history.Run) (*events.Block, error) {
	version := fmt.Sprint(m.Name, " ", m.Version)
	if other, stuck := c.stuck.Load(version); stuck {
		return &events.Block{Reason: fmt.Sprintf("not replayed, because the same code is stuck on instance %q", other)}, nil
	}
	fault, err := c.build.Try(ctx, run.State, run.Events, time.Now())
	if fault == nil {
		return nil, err
	}
	if fault.Stuck {
		c.stuck.Store(version, m.ID)
	}
	return fault.Block, nil
}
