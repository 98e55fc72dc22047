package gate

import (
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

const (
	// idleFor is how long a gate with nothing to remember lasts. The next signal starts it again.
	idleFor = time.Minute
	// untestedFor is how long a breaker that wants to probe waits for a task, before it is forgotten.
	untestedFor = 24 * time.Hour
	// stepsPerRun is how many signals a run takes at least. It takes more with a long queue, which each run must carry over.
	stepsPerRun = 1000
	maxSteps    = 20_000
)

// Binding is the code of every gate.
func Binding() durable.Binding { return Keeper.Bind(keep) }

// Split returns the activity and the key in a gate's instance id.
func Split(id string) (activity, key string) {
	activity, key, _ = strings.Cut(strings.TrimPrefix(id, events.GateName+"/"), "/")
	return activity, key
}

func keep(ctx *durable.Context, memory Memory) (struct{}, error) {
	g := restore(memory)
	Inspect.Handle(ctx, func(struct{}) (Status, error) {
		activity, key := Split(ctx.InstanceID())
		return Status{activity, key, g.Circuit, g.Rules, len(g.waiting), len(g.Admitted)}, nil
	})
	// Two timers, so that the frequent one is brief and costs no write.
	var alarm, idle *durable.Timer
	heard, shown := ctx.Now(), Circuit{}
	for steps := 0; ; steps++ {
		admissions, wake := g.advance(ctx.Now())
		for _, admission := range admissions {
			Admit.Send(ctx, admission.Instance, admission)
		}
		if g.Circuit != shown {
			shown = g.Circuit
			if err := durable.SetStatus(ctx, shown); err != nil {
				return struct{}{}, err
			}
		}
		if steps += len(admissions); steps > min(stepsPerRun+len(g.waiting), maxSteps) {
			return Keeper.ContinueAsNew(g.memory())
		}
		signal, end := Signals.Next(ctx), g.endsAt(heard)
		if !end.IsZero() && !end.After(ctx.Now()) && !signal.Done() {
			for _, timer := range pending(alarm, idle) {
				timer.Cancel()
			}
			return struct{}{}, durable.SetStatus(ctx, Circuit{State: Closed})
		}
		alarm, idle = ringBy(ctx, alarm, wake), ringBy(ctx, idle, end)
		switch won, err := durable.First(ctx, append(pending(alarm, idle), signal)...); {
		case err != nil:
			return struct{}{}, err
		case won == signal:
			if s, err := signal.Await(ctx); err == nil { // anyone can raise anything; what does not fit is not a signal
				heard = ctx.Now()
				g.hear(heard, &s)
			}
		case won == alarm:
			alarm = nil
		default:
			idle = nil
		}
	}
}

// ringBy returns a timer that fires at a time or before it. Ringing early only costs a step.
func ringBy(ctx *durable.Context, timer *durable.Timer, at time.Time) *durable.Timer {
	switch {
	case at.IsZero():
	case timer == nil:
		return ctx.At(at)
	case at.Before(timer.FireAt()):
		timer.ResetAt(ctx, at)
	}
	return timer
}

func pending(timers ...*durable.Timer) (waits []durable.Awaitable) {
	for _, timer := range timers {
		if timer != nil {
			waits = append(waits, timer)
		}
	}
	return waits
}

// endsAt is when the gate will have nothing to remember, unless it hears more. Zero means never.
func (g *gate) endsAt(heard time.Time) time.Time {
	switch {
	case len(g.waiting)+len(g.Admitted) > 0:
	case g.State == Closed:
		return later(g.next(g.Rules.PerSecond), heard.Add(idleFor))
	case g.State == Probing:
		return later(g.next(g.Rules.PerSecond), heard.Add(untestedFor))
	}
	return time.Time{}
}
