package schedule

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// queued is a tick that waits its turn.
type queued struct {
	Tick time.Time `json:"tick"`
	// After is the tick before it, if both are of the schedule's present timing.
	After time.Time `json:"after,omitzero"`
	// Asked marks a trigger or a backfill, which a pause does not hold.
	Asked bool `json:"asked,omitzero"`
	// Replaces marks a tick that cancelled the running instance, and that gives way to the next that does.
	Replaces bool `json:"replaces,omitzero"`
}

// catchesUpAll reports whether missed ticks are kept. They are taken as the queue has room, so none is lost.
func (k *keeper) catchesUpAll() bool { return k.Spec.CatchUp == All && !k.Paused }

// room is how many due ticks one step can deal with.
func (k *keeper) room() int {
	if k.catchesUpAll() {
		return MaxQueue - len(k.Queued)
	}
	return maxPassed
}

// catchUp deals with the ticks that are due, and returns when to do so again, or zero.
func (k *keeper) catchUp() (wake time.Time) {
	now := k.ctx.Now()
	// It is recorded, because a later build may know the zone's rules better.
	p := durable.SideEffect(k.ctx, func() plan { return k.plan(now) })
	// A pause or a delete that was sent during an outage comes just behind the alarm, and must beat its ticks.
	if k.listened = p.Missed && !k.Behind && !k.Paused && !k.listened; k.listened {
		return now
	}
	k.deal(p)
	k.next, k.Behind = p.Next, p.More
	for len(k.Former) > 0 && p.Next.After(k.Former[0].Until) {
		k.Through, k.Former = later(k.Through, k.Former[0].Until), k.Former[1:]
	}
	if p.More && k.room() == 0 {
		return time.Time{} // a start makes room
	}
	return p.Wake
}

func (k *keeper) deal(p plan) {
	unwanted := Missed
	if k.Paused {
		unwanted = Paused
	}
	if p.Passed.Count > 0 {
		p.Passed.Skipped, p.Passed.Timing = unwanted, p.Timing
		k.skipRange(p.Passed, k.Through)
		k.Through = p.Passed.Through
	}
	for _, tick := range p.Due {
		q := queued{Tick: tick}
		if len(k.Former) == 0 {
			q.After = k.Through
		}
		switch {
		case !k.Paused && (!p.Missed || cmp.Or(k.Spec.CatchUp, Latest) == Latest && !p.More):
			k.onTime(q)
		case k.catchesUpAll():
			k.enqueue(q)
		default:
			k.skipRange(Record{Tick: tick, Through: tick, Count: 1, Skipped: unwanted, Timing: p.Timing}, k.Through)
		}
		k.Through = tick
	}
}

func (k *keeper) onTime(q queued) {
	switch overlap := cmp.Or(k.Spec.Overlap, Skip); {
	case overlap == Skip && len(k.Running)+len(k.Queued) > 0:
		k.skip(q, Overlapped, strings.Join(k.Running, ", "))
		return
	case overlap == Replace:
		if at := slices.IndexFunc(k.Queued, func(q queued) bool { return q.Replaces }); at >= 0 {
			k.skip(k.Queued[at], Replaced, "")
			k.Queued = slices.Delete(k.Queued, at, at+1)
		}
		if q.Replaces = len(k.Queued) < MaxQueue; q.Replaces { // nothing is cancelled for a tick that is dropped
			for _, id := range k.Running {
				cancel.Send(k.ctx, id, struct{}{})
			}
		}
	}
	k.enqueue(q)
}

func (k *keeper) enqueue(q queued) {
	if len(k.Queued) >= MaxQueue {
		k.skip(q, QueueFull, "")
		return
	}
	k.Queued = append(k.Queued, q)
}

// startable is the index of the queued tick whose turn has come, or -1.
func (k *keeper) startable() int {
	return slices.IndexFunc(k.Queued, func(q queued) bool {
		return (q.Asked || !k.Paused) && (k.Spec.Overlap == Allow || len(k.Running) == 0)
	})
}

func (k *keeper) startNext() {
	at := k.startable()
	if at < 0 {
		return
	}
	q := k.Queued[at]
	target := durable.NewOrchestration[json.RawMessage, json.RawMessage](k.Spec.Orchestration).
		WithID(TickID(k.name, q.Tick)).WithTags(k.Spec.tags(k.name, q.Tick))
	if k.Spec.Version > 0 {
		target = target.Version(k.Spec.Version)
	}
	if k.Spec.Overlap != Allow {
		target = target.WithNotice(ended)
	}
	id, err := target.StartDetached(k.ctx, k.Spec.Input)
	switch k.Queued = slices.Delete(k.Queued, at, at+1); {
	case errors.Is(err, durable.ErrCancelled):
	case errors.Is(err, durable.ErrExists):
		k.skip(q, Duplicate, "")
	case err != nil:
		k.skip(q, Refused, err.Error())
	default:
		k.record(Record{Tick: q.Tick, Instance: id})
		if k.Started++; k.Spec.Overlap != Allow {
			k.Running = append(k.Running, id)
		}
	}
}

func (k *keeper) forget(end *durable.Future[durable.Ended]) {
	over, _ := end.Await(k.ctx) // one that does not fit names no instance
	k.Running = slices.DeleteFunc(k.Running, func(id string) bool { return id == over.ID })
}
