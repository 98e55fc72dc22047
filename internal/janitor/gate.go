package janitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

// gate keeps the last trace of an instance until nothing can bring its start back.
type gate struct {
	instance string
	// parent is nil once it will not send the start again, and does not wait for the reply.
	parent *events.Parent
	// inbox is the sequence that the saved cursor of the instance's partition must reach.
	inbox uint64
	ended time.Time
	open  bool
}

// keeper opens gates.
type keeper struct {
	hub *hub.Hub
	// A parent that lives long can have a long history, and what it once had closed stays closed.
	parents *lru.Cache[string, *calls]
}

// calls is the children that a run had made at some time: true for those that were still open.
type calls struct {
	run  string
	open map[int]bool
}

func newKeeper(h *hub.Hub) keeper {
	parents, _ := lru.New[string, *calls](256) // only a size below one fails
	return keeper{h, parents}
}

// open opens the gates that can be opened now.
func (k keeper) open(ctx context.Context, gates []*gate) error {
	byParent := map[string][]*gate{}
	for _, g := range gates {
		if g.parent != nil {
			byParent[g.parent.Instance] = append(byParent[g.parent.Instance], g)
		}
	}
	var (
		mu       sync.Mutex
		released []*gate
	)
	err := each(slices.Collect(maps.Values(byParent)), 4*atOnce, func(children []*gate) error {
		children, err := k.released(ctx, children)
		mu.Lock()
		defer mu.Unlock()
		released = append(released, children...)
		return err
	})
	if err != nil {
		return err
	}
	table, err := k.hub.ReadTable(ctx)
	if table == nil {
		return err
	}
	// Whatever a parent did send again is in the inbox by now.
	ends := map[int]uint64{}
	for _, g := range released {
		partition := hub.PartitionOf(g.instance, table.Partitions())
		if _, known := ends[partition]; !known {
			if ends[partition], err = k.hub.Inbox.LastSeq(ctx, k.hub.OfPartition(hub.Inbox, partition)); err != nil {
				return err
			}
		}
		g.parent, g.inbox = nil, max(g.inbox, ends[partition])
	}
	for _, g := range gates {
		g.open = g.parent == nil && table.Leases[hub.PartitionOf(g.instance, table.Partitions())].Cursor >= g.inbox &&
			table.MayForget(g.ended, time.Now())
	}
	return nil
}

// released returns those of one parent's children that it is done with.
func (k keeper) released(ctx context.Context, children []*gate) ([]*gate, error) {
	id := children[0].parent.Instance
	last, err := history.Last(ctx, k.hub, id)
	if err != nil {
		return nil, err
	}
	if last == nil {
		return children, nil
	}
	head, _ := history.TurnOf(last.Header) // if that fails, so does the load below
	known, _ := k.parents.Get(id)
	needed := func(g *gate) bool {
		if g.parent.Detached {
			return head.Sent < g.parent.Position
		}
		return !head.Phase.Final() && !known.closed(g.parent)
	}
	if !slices.ContainsFunc(children, needed) {
		return children, nil
	}
	run, err := loadReadable(ctx, k.hub, id)
	if err != nil {
		return nil, err
	}
	if run == nil {
		return children, nil
	}
	head, known = run.Turn, callsOf(run)
	k.parents.Add(id, known)
	return slices.DeleteFunc(children, func(g *gate) bool { return g.parent.Run == known.run && needed(g) }), nil
}

func callsOf(run *history.Run) *calls {
	c := &calls{run: run.State.Started.Run, open: map[int]bool{}}
	for _, e := range run.Events {
		if e.Type == events.ChildCreated {
			open, _ := run.State.Open(e.Run, e.Position)
			c.open[e.Position] = open != nil
		}
	}
	return c
}

func (c *calls) closed(call *events.Parent) bool {
	if c == nil || c.run != call.Run {
		return false
	}
	open, made := c.open[call.Position]
	return made && !open
}

// loadReadable takes a damaged history for none: such an instance never acts again.
func loadReadable(ctx context.Context, h *hub.Hub, id string) (*history.Run, error) {
	run, err := history.Load(ctx, h, id)
	if errors.Is(err, history.ErrUnreadable) {
		return nil, nil
	}
	return run, err
}
