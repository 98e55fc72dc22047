package gate

import (
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// rampSteps is how often a ramp doubles the tasks that may be out at once, from two.
const rampSteps = 10

// breaker is the part of a gate's memory that is about its dependency's health.
type breaker struct {
	Circuit  `json:"circuit"`
	Streak   int       `json:"streak,omitzero"`  // of failures
	Probes   []string  `json:"probes,omitempty"` // the tasks that are out; there are several only if one is slow
	ProbedAt time.Time `json:"probedAt,omitzero"`
}

func (g *gate) rules() events.Breaker {
	if g.Rules.Breaker == nil { // an operator can open the gate of an activity that only has a limit
		return events.Breaker{}
	}
	return *g.Rules.Breaker
}

func (g *gate) enter(state State, reason string) {
	g.breaker = breaker{Circuit: Circuit{State: state, Since: g.now, Reason: reason}}
}

func (g *gate) openUntil(until time.Time, reason string) {
	g.enter(Open, reason)
	g.Until = until
}

// judge counts an outcome.
func (g *gate) judge(s *Signal, admitted bool) {
	rules, askedUntil := g.rules(), s.At.Add(time.Duration(s.RetryAfter))
	cooled := g.now.Add(time.Duration(rules.Cooldown))
	switch {
	case g.Rules.Breaker == nil || s.Health == "":
	case s.Health == Ill && s.RetryAfter > 0:
		if askedUntil.After(g.now) && (g.State != Open || !g.Until.IsZero() && askedUntil.After(g.Until)) {
			g.openUntil(askedUntil, s.Reason)
		}
	case g.State == Open || g.State == Probing && !slices.Contains(g.Probes, s.Task) || !admitted && (g.State == Ramping || s.Number != 0 || s.At.Before(g.Since)):
		// It is a repeat, or news from before the breaker last changed.
	case g.State == Probing && s.Health == Ill:
		g.openUntil(cooled, s.Reason)
	case g.State == Probing:
		if g.Passed++; g.Passed >= rules.Probes {
			g.enter(Ramping, g.Reason)
		}
	case s.Health == Well:
		g.Streak = 0
	default:
		if s.Recovered {
			g.Streak = 0
		}
		if g.Streak++; g.Streak >= runToOpen(&rules, s.Successes) {
			g.openUntil(cooled, s.Reason)
		}
	}
}

// age makes the changes that time alone brings.
func (g *gate) age() {
	switch {
	case g.State == Open && !g.Until.IsZero() && !g.Until.After(g.now):
		g.enter(Probing, g.Reason)
	case g.State == Ramping && (g.rampStep() >= rampSteps || len(g.waiting)+len(g.Admitted) == 0):
		g.enter(Closed, "")
	}
}

func (g *gate) rampStep() int {
	return int(g.now.Sub(g.Since) / g.rampPeriod())
}

func (g *gate) rampPeriod() time.Duration {
	return max(time.Duration(g.rules().Ramp)/rampSteps, time.Millisecond)
}

// probeOverdue is when a probe that hangs stops holding up the next.
func (g *gate) probeOverdue() time.Time { return g.ProbedAt.Add(time.Duration(g.rules().Cooldown)) }

// lets reports whether the breaker would let one more task go.
func (g *gate) lets() bool {
	switch g.State {
	case Open:
		return false
	case Probing:
		return len(g.Probes) == 0 || len(g.Probes) < g.rules().Probes && !g.probeOverdue().After(g.now)
	case Ramping:
		return len(g.Admitted) < 2<<g.rampStep()
	default:
		return true
	}
}

// changesAt is when age or lets may next give another answer, or zero.
func (g *gate) changesAt() time.Time {
	switch {
	case g.State == Ramping:
		return g.Since.Add(time.Duration(g.rampStep()+1) * g.rampPeriod())
	case g.State == Probing && len(g.Probes) > 0 && len(g.waiting) > 0 && g.probeOverdue().After(g.now):
		return g.probeOverdue()
	default:
		return g.Until
	}
}
