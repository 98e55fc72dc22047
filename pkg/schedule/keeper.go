package schedule

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// stepsPerRun keeps a history short, since a schedule is replayed for almost every tick.
const stepsPerRun = 16

// Memory is what a schedule carries from run to run.
type Memory struct {
	Spec *Spec `json:"spec,omitzero"`
	// Through is the instant up to which ticks are dealt with.
	Through time.Time `json:"through,omitzero"`
	Behind  bool      `json:"behind,omitzero"` // it is partway through the ticks of an outage
	Paused  bool      `json:"paused,omitzero"`

	Running   []string       `json:"running,omitempty"`
	Queued    []queued       `json:"queued,omitempty"`
	Records   []Record       `json:"records,omitempty"`
	Started   int            `json:"started,omitzero"`
	SkippedBy map[Reason]int `json:"skippedBy,omitempty"`
}

type queued struct {
	Tick time.Time `json:"tick"`
	// Replaces marks a tick that cancelled the running instance, and that gives way to the next that does.
	Replaces bool `json:"replaces,omitzero"`
}

type keeper struct {
	Memory
	ctx  *durable.Context
	name string
	next time.Time
}

// Binding is the code of every schedule. Orchestrators and durabletest have it already.
func Binding() durable.Binding { return Keeper.Bind(keep) }

func keep(ctx *durable.Context, memory Memory) (struct{}, error) {
	k := &keeper{Memory: memory, ctx: ctx, name: strings.TrimPrefix(ctx.InstanceID(), InstanceID(""))}
	Describe.Handle(ctx, func(struct{}) (Description, error) { return k.describe(), nil })
	var alarm *durable.Timer
	for range stepsPerRun {
		order, end := Orders.Next(ctx), ended.Next(ctx)
		waits := []durable.Awaitable{order, end}
		if k.Spec != nil {
			wake := k.catchUp()
			k.startQueued()
			if err := durable.SetStatus(ctx, k.summary()); err != nil {
				return struct{}{}, err
			}
			if alarm = rearm(ctx, alarm, wake); alarm != nil {
				waits = append(waits, alarm)
			}
		}
		switch won, err := durable.First(ctx, waits...); {
		case err != nil:
			return struct{}{}, err
		case won == end:
			over, _ := end.Await(ctx)
			k.Running = slices.DeleteFunc(k.Running, func(id string) bool { return id == over.ID })
		case won == order:
			// Anyone can raise anything; what does not fit is not an order.
			if o, err := order.Await(ctx); err == nil && o.Delete {
				rearm(ctx, alarm, time.Time{})
				return struct{}{}, nil
			} else if err == nil {
				k.obey(o)
			}
		}
	}
	return Keeper.ContinueAsNew(k.Memory)
}

// rearm returns a timer for wake, or nil for the zero time.
func rearm(ctx *durable.Context, alarm *durable.Timer, wake time.Time) *durable.Timer {
	if alarm != nil && !alarm.Done() && alarm.FireAt().Equal(wake) {
		return alarm
	}
	if alarm != nil {
		alarm.Cancel()
	}
	if wake.IsZero() {
		return nil
	}
	return ctx.TimerAt("next-tick", wake)
}

func (k *keeper) obey(o Order) {
	switch {
	case o.Save != nil:
		k.save(o.Save)
	case k.Spec == nil:
	case o.Pause || o.Resume:
		k.Paused = o.Pause
	default:
		for _, tick := range o.Run {
			k.enqueue(queued{Tick: tick})
		}
	}
}

func (k *keeper) save(spec *Spec) {
	problem := durable.SideEffect(k.ctx, func() string { // it depends on the build's time zones
		if err := spec.Validate(); err != nil {
			return err.Error()
		}
		return ""
	})
	if problem != "" {
		k.ctx.Logger().Warn("a schedule was not saved", "reason", problem)
		return
	}
	// With the same timing, a tick that is being put off by jitter, or caught up, is still to come.
	if old := k.Spec; old == nil || old.Cron != spec.Cron || old.Zone != spec.Zone || old.Every != spec.Every {
		k.Through, k.Behind = k.ctx.Now(), false
	}
	k.Spec = spec
}

// catchUp deals with the ticks that are due, and returns when to do so again, or zero.
func (k *keeper) catchUp() (wake time.Time) {
	now, policy, room := k.ctx.Now(), cmp.Or(k.Spec.CatchUp, Latest), maxPlanned
	if policy == All && !k.Paused { // a long outage is taken as the queue has room, so that nothing is lost
		room = max(MaxQueue-len(k.Queued), 0)
	}
	// It is recorded, because a later build may know the zone's rules better.
	p := durable.SideEffect(k.ctx, func() plan { return k.plan(now, room) })
	for i, tick := range p.Due {
		switch isLast := i == len(p.Due)-1 && !p.More; {
		case k.Paused:
			k.skip(tick, Paused, "")
		case !p.Missed || policy == Latest && isLast:
			k.onTime(tick)
		case policy == All:
			k.enqueue(queued{Tick: tick})
		default:
			k.skip(tick, Missed, "")
		}
		k.Through = tick
	}
	if k.next, k.Behind = p.Next, p.More; p.More && room == 0 && len(k.Running) > 0 {
		return time.Time{} // the end of an instance makes room
	}
	return p.Wake
}

func (k *keeper) onTime(tick time.Time) {
	switch overlap := cmp.Or(k.Spec.Overlap, Skip); {
	case overlap == Skip && len(k.Running)+len(k.Queued) > 0:
		k.skip(tick, Overlapped, strings.Join(k.Running, ", "))
	case overlap == Replace:
		if at := slices.IndexFunc(k.Queued, func(q queued) bool { return q.Replaces }); at >= 0 {
			k.skip(k.Queued[at].Tick, Replaced, "")
			k.Queued = slices.Delete(k.Queued, at, at+1)
		}
		for _, id := range k.Running {
			cancel.Send(k.ctx, id, struct{}{})
		}
		k.enqueue(queued{tick, true})
	default:
		k.enqueue(queued{Tick: tick})
	}
}

func (k *keeper) enqueue(q queued) {
	if len(k.Queued) >= MaxQueue {
		k.skip(q.Tick, QueueFull, "")
		return
	}
	k.Queued = append(k.Queued, q)
}

func (k *keeper) startQueued() {
	for len(k.Queued) > 0 && (k.Spec.Overlap == Allow || len(k.Running) == 0) {
		tick := k.Queued[0].Tick
		target := durable.NewOrchestration[json.RawMessage, json.RawMessage](k.Spec.Orchestration).
			WithID(TickID(k.name, tick)).WithTags(k.Spec.tags(k.name, tick))
		if k.Spec.Version > 0 {
			target = target.Version(k.Spec.Version)
		}
		if k.Spec.Overlap != Allow {
			target = target.WithNotice(ended)
		}
		id, err := target.StartDetached(k.ctx, k.Spec.Input)
		switch k.Queued = k.Queued[1:]; {
		case errors.Is(err, durable.ErrCancelled):
			return
		case errors.Is(err, durable.ErrExists):
			k.skip(tick, Duplicate, "")
		case err != nil:
			k.skip(tick, Refused, err.Error())
		default:
			k.record(Record{Tick: tick, Instance: id})
			if k.Started++; k.Spec.Overlap != Allow {
				k.Running = append(k.Running, id)
			}
		}
	}
}

func (k *keeper) skip(tick time.Time, reason Reason, detail string) {
	if k.SkippedBy == nil {
		k.SkippedBy = map[Reason]int{}
	}
	k.SkippedBy[reason]++
	k.record(Record{Tick: tick, Skipped: reason, Detail: events.Clip(detail, 512)})
}

func (k *keeper) record(r Record) {
	r.Tick = r.Tick.UTC()
	k.Records = append(k.Records[max(0, len(k.Records)-MaxRecords+1):], r)
}
