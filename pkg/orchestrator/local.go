package orchestrator

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/wait"
	"github.com/durajet/durajet/pkg/events"
)

const (
	// queuedPerSlot is how many tasks of a local activity may be in memory for each that may run.
	queuedPerSlot = 16
	// queuedBytes bounds their inputs.
	queuedBytes = 256 << 20
	refillEvery = 20 * time.Millisecond
)

// localQueue is the tasks of one local activity in this process.
type localQueue struct {
	slots chan struct{}
	tasks atomic.Int64 // that wait, run or report
	bytes atomic.Int64 // of their inputs
}

func (q *localQueue) limit() int64 { return int64(cap(q.slots)) * queuedPerSlot }

func (q *localQueue) hasRoom() bool {
	return q.tasks.Load() <= q.limit()/2 && q.bytes.Load() <= queuedBytes/2
}

func (q *localQueue) enter(size int64) bool {
	tasks, bytes := q.tasks.Add(1), q.bytes.Add(size)
	fits := tasks <= q.limit() && bytes <= queuedBytes
	if !fits {
		q.leave(size)
	}
	return fits
}

func (q *localQueue) leave(size int64) {
	q.tasks.Add(-1)
	q.bytes.Add(-size)
}

// runLocally starts a local activity, unless its queue is full. If its result finds the partition gone, it
// goes the way of a worker's.
func (p *partition) runLocally(queue *localQueue, task *events.Event, again bool) bool {
	size := int64(len(task.Input))
	if !queue.enter(size) {
		return false
	}
	sent := time.Now()
	if again { // no copy of it is younger than its turn, so its claim need not wait for one to show itself
		sent = task.Time
	}
	p.locals.Start(attempt.Job{
		Task: task, Owner: p.ownerSubject(), Sent: sent, Resent: again, Slots: queue.slots,
		Settle: func(attempt.Disposition) { queue.leave(size) },
		Deliver: func(result *mail.Result) bool {
			m, err := result.Message()
			if err != nil {
				return false
			}
			recorded := make(chan bool, 1)
			p.instances.post(task.Instance, &instance.Letter{Message: m, Done: func(ok bool) { recorded <- ok }})
			return <-recorded
		},
	})
	return true
}

// overflow is the queues that have turned away tasks of a partition.
type overflow struct {
	mu     sync.Mutex
	queues map[*localQueue]bool
	begun  chan struct{}
}

// leaveForLater deals with tasks that found their queues full. They stay in the history alone, and the
// instance's pin brings them back, so a backlog costs no memory and holds up no other activity.
func (p *partition) leaveForLater(ctx context.Context, id string, full []*localQueue) error {
	if len(full) == 0 {
		return nil
	}
	if err := p.Pin(ctx, id); err != nil {
		return err
	}
	o := &p.overflow
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, queue := range full {
		o.queues[queue] = true
	}
	select {
	case o.begun <- struct{}{}:
	default:
	}
	return nil
}

func (o *overflow) take() []*localQueue {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer clear(o.queues)
	return slices.Collect(maps.Keys(o.queues))
}

func (o *overflow) hasRoom() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Keys(o.queues)), (*localQueue).hasRoom)
}

// keepWaking gives each pinned instance a turn with this owner and this build. After an overflow it goes
// through them again, as fast as there is room.
func (p *partition) keepWaking(ctx context.Context) error {
	err := p.wakePinned(ctx, instance.Wake, nil)
	for err == nil {
		select {
		case <-p.overflow.begun:
			if full := p.overflow.take(); len(full) > 0 {
				err = p.wakePinned(ctx, instance.Restart, full)
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

func (p *partition) wakePinned(ctx context.Context, kind instance.Kind, full []*localQueue) error {
	return p.scheduler.EachPinned(ctx, func(id string) error {
		for len(full) > 0 && !slices.ContainsFunc(full, (*localQueue).hasRoom) && !p.overflow.hasRoom() && wait.For(ctx, refillEvery) {
			continue
		}
		return p.postBounded(ctx, id, &instance.Letter{Kind: kind}, windowBytes/64)
	})
}
