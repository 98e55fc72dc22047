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
	var alarm *durable.Timer
	idle, heard, shown := ctx.After(idleFor), ctx.Now(), Circuit{}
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
		switch {
		case wake.IsZero():
		case alarm == nil:
			alarm = ctx.At(wake)
		case wake.Before(alarm.FireAt()):
			alarm.ResetAt(ctx, wake)
		}
		signal := Signals.Next(ctx)
		waits := []durable.Awaitable{signal, idle}
		if alarm != nil {
			waits = append(waits, alarm)
		}
		switch won, err := durable.First(ctx, waits...); {
		case err != nil:
			return struct{}{}, err
		case won == signal:
			if s, err := signal.Await(ctx); err == nil { // anyone can raise anything; what does not fit is not a signal
				heard = ctx.Now()
				g.hear(heard, &s)
			}
		case won == alarm:
			alarm = nil
		case alarm == nil && g.mayEnd(ctx.Now().Sub(heard)) && !signal.Done():
			return struct{}{}, durable.SetStatus(ctx, Circuit{State: Closed})
		default:
			idle = ctx.After(idleFor)
		}
	}
}

func (g *gate) mayEnd(quiet time.Duration) bool {
	return len(g.waiting) == 0 && len(g.Admitted) == 0 && g.Next.Sub(g.now) <= 0 &&
		(g.State == Closed && quiet >= idleFor || g.State == Probing && quiet >= untestedFor)
}
