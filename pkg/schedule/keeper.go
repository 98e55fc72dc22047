package schedule

import (
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// stepsPerRun keeps a history short, since a schedule is replayed for almost every tick. A step starts at
// most one instance.
const stepsPerRun = 16

// Memory is what a schedule carries from run to run.
type Memory struct {
	Spec *Spec `json:"spec,omitzero"`
	// Former is the timings that it had before, for as long as ticks of theirs are left.
	Former []former `json:"former,omitempty"`
	// Through is the instant up to which ticks are dealt with.
	Through time.Time `json:"through,omitzero"`
	Behind  bool      `json:"behind,omitzero"` // it is partway through the ticks of an outage
	Paused  bool      `json:"paused,omitzero"`
	Deleted bool      `json:"deleted,omitzero"`

	Running   []string       `json:"running,omitempty"`
	Queued    []queued       `json:"queued,omitempty"`
	Records   []Record       `json:"records,omitempty"`
	Started   int            `json:"started,omitzero"`
	SkippedBy map[Reason]int `json:"skippedBy,omitempty"`
}

type former struct {
	Timing Timing    `json:"timing"`
	Until  time.Time `json:"until"`
}

type keeper struct {
	Memory
	ctx   *durable.Context
	name  string
	next  time.Time
	alarm *durable.Timer
	// listened says that orders have had their chance since the ticks of an outage were found.
	listened bool
}

// Binding is the code of every schedule. Orchestrators and durabletest have it already.
func Binding() durable.Binding { return Keeper.Bind(keep) }

func keep(ctx *durable.Context, memory Memory) (struct{}, error) {
	k := &keeper{Memory: memory, ctx: ctx, name: strings.TrimPrefix(ctx.InstanceID(), InstanceID(""))}
	Describe.Handle(ctx, func(struct{}) (Description, error) { return k.describe(), nil })
	for range stepsPerRun {
		if over, err := k.step(); over || err != nil {
			return struct{}{}, err
		}
	}
	return Keeper.ContinueAsNew(k.Memory)
}

func (k *keeper) step() (over bool, _ error) {
	ctx := k.ctx
	switch {
	case k.alarm != nil && !k.alarm.Done():
	case k.Deleted: // it ends in a turn of its own, so that a save that came with the delete is not left unread
		k.setAlarm(ctx.Now())
	case k.Spec != nil:
		k.setAlarm(k.catchUp())
	}
	order, end := Orders.Next(ctx), ended.Next(ctx)
	k.startNext()
	if err := durable.SetStatus(ctx, k.summary()); err != nil {
		return false, err
	}
	waits := []durable.Awaitable{order, end}
	if k.alarm != nil {
		waits = append(waits, k.alarm)
	}
	if k.hasWork() && !order.Done() && !end.Done() {
		return false, ctx.Err()
	}
	won, err := durable.First(ctx, waits...)
	if err != nil {
		return false, err
	}
	switch {
	case won == end:
		k.forget(end)
	case won == order || k.Deleted && order.Done():
		if o, err := order.Await(ctx); err == nil { // anyone can raise anything; what does not fit is not an order
			k.obey(o)
		}
	default:
		return k.Deleted, nil
	}
	return false, nil
}

// hasWork reports whether another step can do something without waiting.
func (k *keeper) hasWork() bool {
	return k.startable() >= 0 || k.alarm == nil && k.Behind && k.room() > 0
}

// setAlarm replaces the alarm. With none, as for the zero time, the next step looks at the clock.
func (k *keeper) setAlarm(wake time.Time) {
	if k.alarm != nil {
		k.alarm.Cancel()
	}
	if k.alarm = nil; !wake.IsZero() {
		k.alarm = k.ctx.TimerAt("next-tick", wake)
	}
}

func (k *keeper) obey(o Order) {
	switch {
	case o.Save != nil:
		k.save(o.Save)
	case o.Delete:
		k.delete()
	case k.Spec == nil:
	case o.Pause || o.Resume:
		k.Paused = o.Pause
	default:
		var previous time.Time
		for _, tick := range o.Run {
			k.enqueue(queued{Tick: tick.UTC(), After: previous, Asked: true})
			previous = tick.UTC()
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
	old := k.Spec
	switch k.Spec, k.Deleted = spec, false; {
	case old == nil:
		k.Through, k.Started, k.SkippedBy = k.ctx.Now(), 0, nil
	case old.Timing() != spec.Timing(): // ticks that are put off by jitter, or not yet caught up, are still to come
		k.Former = append(k.Former, former{old.Timing(), k.ctx.Now()})
		for i := range k.Queued {
			k.Queued[i].After = time.Time{}
		}
	case old.Jitter == spec.Jitter:
		return
	}
	k.setAlarm(time.Time{})
}

func (k *keeper) delete() {
	for _, q := range k.Queued {
		k.skip(q, Deleted, "")
	}
	k.Memory, k.next, k.listened = Memory{Deleted: true, Running: k.Running, Started: k.Started, SkippedBy: k.SkippedBy}, time.Time{}, false
	k.setAlarm(time.Time{})
}
