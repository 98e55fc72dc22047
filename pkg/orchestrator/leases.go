package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/floor"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/janitor"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/wait"
	"github.com/durajet/durajet/pkg/events"
)

const (
	reconcileEvery = 500 * time.Millisecond
	// pingTimeout is how long a replica can be frozen before it loses its leases. One whose connection has
	// closed loses them at once.
	pingTimeout  = 2500 * time.Millisecond
	leaveTimeout = 3 * time.Second
	changedToken = "changed"
)

// coordinator keeps this replica's duties in step with the hub's table of leases. A lease only spreads the
// work: safety rests on the guard of each turn, so two replicas may briefly both think that they hold one.
type coordinator struct {
	*engine
	duties []*duty        // by lease; nil where this replica has none
	floors []*floor.Floor // by lease; they outlive duties, so that a duty that restarts repeats little
	wake   chan struct{}
}

// duty is a running partition, or the router.
type duty struct {
	stop context.CancelFunc
	done chan struct{}
}

func newCoordinator(e *engine) *coordinator {
	return &coordinator{engine: e, duties: make([]*duty, e.partitions+1), floors: make([]*floor.Floor, e.partitions+1), wake: make(chan struct{}, 1)}
}

func (c *coordinator) run(ctx context.Context) error {
	nc := c.hub.Conn
	pong := func(msg *nats.Msg) { _ = msg.Respond(janitor.Setting(c.Retention)) }
	for subject, handler := range map[string]nats.MsgHandler{
		c.hub.Of(hub.Replica): pong, c.hub.Of(hub.Replica, c.id): pong, c.hub.Of(hub.Replica, changedToken): c.nudge,
	} {
		sub, err := nc.Subscribe(subject, handler)
		if err != nil {
			return err
		}
		defer func() { _ = sub.Unsubscribe() }() // fails only on a closed connection
	}
	connection := nc.StatusChanged(nats.CONNECTED, nats.RECONNECTING, nats.CLOSED)
	defer nc.RemoveStatusListener(connection)
	defer c.leave(ctx)

	ticker := time.NewTicker(reconcileEvery)
	defer ticker.Stop()
	ready := sync.OnceFunc(c.announceReady)
	for failing := false; ; {
		err := nats.ErrDisconnected
		if nc.IsConnected() {
			err = c.reconcile(ctx, false)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case nc.IsClosed():
			return nats.ErrConnectionClosed
		case errors.Is(err, errHubGone) || errors.Is(err, jetstream.ErrStreamNotFound) && nc.ConnectedClusterName() == "":
			return fmt.Errorf("hub %s: %w", c.Hub, errHubGone)
		case stream.Denied(err):
			return err
		case err == nil:
			ready()
		case stream.GuardFailed(err):
			continue // another replica changed the table first
		case !failing:
			c.log.Warn("cannot reach the hub; will keep trying", "error", err)
		}
		failing = err != nil
		select {
		case <-ticker.C:
		case <-c.wake:
		case <-connection:
			// Messages and consumers may be lost, and workers may not have been heard: start afresh.
			c.stopDuties(func(int) bool { return true })
		case <-ctx.Done():
			return nil
		}
	}
}

var errHubGone = errors.New("its streams are gone from the server")

func (c *coordinator) nudge(*nats.Msg) {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *coordinator) announceReady() {
	c.log.Info("orchestrator ready", "replica", c.id, "partitions", c.partitions)
	if c.Ready != nil {
		c.Ready()
	}
}

// leave hands the leases back, so that the other replicas need not notice an absence.
func (c *coordinator) leave(ctx context.Context) {
	c.stopDuties(func(int) bool { return true })
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	for c.hub.Conn.IsConnected() && stream.Refused(c.reconcile(ctx, true)) && wait.For(ctx, time.Millisecond) {
		continue
	}
}

// reconcile gives up the leases that belong elsewhere, takes the free ones that belong here, and saves cursors.
func (c *coordinator) reconcile(ctx context.Context, leaving bool) error {
	table, err := c.hub.ReadTable(ctx)
	if err != nil {
		return err
	}
	if table == nil || table.Partitions() != c.partitions {
		return errHubGone
	}
	members := slices.DeleteFunc(slices.Clone(table.Members), func(id string) bool { return id == c.id })
	if !leaving {
		others := len(members)
		if members = append(c.responsive(members), c.id); len(members) <= others {
			table.Deposed = time.Now()
		}
	}
	slices.Sort(members)
	moved, advanced := !slices.Equal(members, table.Members), false
	table.Members = members
	c.groupByBuild(table)
	share := shares(table)
	c.stopDuties(func(i int) bool { return share[i] != c.id || table.Leases[i].Owner != c.id || c.duties[i].ended() })

	for i, before := range table.Leases {
		lease := &table.Leases[i]
		if floor := c.floors[i]; floor != nil && floor.Value().Cursor > lease.Cursor {
			lease.Progress = floor.Value()
		}
		if lease.Owner == c.id || !slices.Contains(members, lease.Owner) {
			if lease.Owner = ""; share[i] == c.id {
				lease.Owner = c.id
			}
		}
		moved, advanced = moved || lease.Owner != before.Owner, advanced || lease.Cursor != before.Cursor
	}
	if moved || advanced {
		if err := c.hub.WriteTable(ctx, table); err != nil {
			return err
		}
	}
	for i, lease := range table.Leases {
		if lease.Owner == c.id && c.duties[i] == nil {
			c.start(ctx, i, lease.Progress)
		}
	}
	if moved {
		return c.hub.Conn.Publish(c.hub.Of(hub.Replica, changedToken), nil)
	}
	return nil
}

func (c *coordinator) responsive(members []string) []string {
	var pings sync.WaitGroup
	for i, id := range members {
		pings.Go(func() {
			if _, err := c.hub.Conn.Request(c.hub.Of(hub.Replica, id), nil, pingTimeout); err != nil {
				c.log.Warn("a replica does not answer; its partitions move", "replica", id)
				members[i] = ""
			}
		})
	}
	pings.Wait()
	return slices.DeleteFunc(members, func(id string) bool { return id == "" })
}

// assign gives each lease to a member, evenly, and so that few move when a member comes or goes.
func assign(members []string, leases int) []string {
	share, load := make([]string, leases), map[string]int{}
	for i := 0; i < leases && len(members) > 0; i++ {
		round, lease := i/len(members), strconv.Itoa(i)
		free := slices.DeleteFunc(slices.Clone(members), func(id string) bool { return load[id] > round })
		share[i] = slices.MinFunc(free, func(a, b string) int { return cmp.Compare(events.DeriveID(a, lease), events.DeriveID(b, lease)) })
		load[share[i]]++
	}
	return share
}

func (c *coordinator) start(ctx context.Context, lease int, from hub.Progress) {
	ctx, stop := context.WithCancel(ctx)
	d, floor := &duty{stop: stop, done: make(chan struct{})}, floor.New(from)
	c.duties[lease], c.floors[lease] = d, floor
	go func() {
		defer close(d.done)
		var err error
		if lease == c.partitions {
			err = c.route(ctx, floor)
		} else {
			err = c.servePartition(ctx, lease, floor)
		}
		if ctx.Err() == nil && c.hub.Conn.IsConnected() && !errors.Is(err, instance.ErrHandedOver) {
			c.log.Warn("a duty stopped and will start again", "lease", lease, "error", err)
		}
	}()
}

func (c *coordinator) stopDuties(which func(lease int) bool) {
	var stopping []*duty
	for i, d := range c.duties {
		if d != nil && which(i) {
			d.stop()
			stopping, c.duties[i] = append(stopping, d), nil
		}
	}
	for _, d := range stopping {
		<-d.done
	}
}

func (d *duty) ended() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}
