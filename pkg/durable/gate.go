package durable

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// Limit bounds an activity across all workers, for each key. A task past it waits its turn and spends no attempt.
type Limit struct {
	// AtOnce is how many tasks may be with workers at a time. Zero means no bound.
	AtOnce int
	// PerSecond is how many may start in a second, evenly spaced. Zero means no bound.
	PerSecond float64
}

// Breaker protects what an activity calls, across all workers and instances, for each key. It opens after a run of
// failures, or for as long as one failure asks with retry.After. Tasks are then held and spend no attempts.
// An error that is permanent, or that the call's policy does not handle, is no failure to it.
type Breaker struct {
	// Failures is how many attempts in a row must fail to open it. Zero means 5. At high traffic it takes
	// more: a quarter as many as have lately succeeded in a second.
	Failures int
	// Cooldown is how long it stays open before a task is let through as a probe. Zero means 10 seconds.
	Cooldown time.Duration
	// Probes is how many must succeed, one after another, before traffic ramps back. Zero means 3.
	Probes int
	// Ramp is how long traffic takes to double its way back to full. Zero means 5 seconds.
	Ramp time.Duration
}

// WithLimit returns a copy whose calls keep to a limit. Declare it with the activity, so that all calls
// share it: the latest call's figures hold. It panics if a figure is negative.
func (a Activity[In, Out]) WithLimit(limit Limit) Activity[In, Out] {
	if limit.AtOnce < 0 || limit.PerSecond < 0 || math.IsNaN(limit.PerSecond) || math.IsInf(limit.PerSecond, 0) {
		panic(fmt.Sprintf("durable: the limit of %s must be zero or more, not %+v", a.name, limit))
	}
	a.gate.AtOnce, a.gate.PerSecond = limit.AtOnce, limit.PerSecond
	return a
}

// WithBreaker returns a copy whose calls go through a breaker. Declare it with the activity, so that all
// calls share it. It panics if a figure is negative.
func (a Activity[In, Out]) WithBreaker(b Breaker) Activity[In, Out] {
	if b.Failures < 0 || b.Cooldown < 0 || b.Probes < 0 || b.Ramp < 0 {
		panic(fmt.Sprintf("durable: the figures of the breaker of %s must be zero or more, not %+v", a.name, b))
	}
	a.gate.Breaker = &events.Breaker{
		Failures: cmp.Or(b.Failures, 5), Cooldown: events.Duration(cmp.Or(b.Cooldown, 10*time.Second)),
		Probes: cmp.Or(b.Probes, 3), Ramp: events.Duration(cmp.Or(b.Ramp, 5*time.Second)),
	}
	return a
}

// WithKey returns a copy whose limit and breaker hold apart for each key, such as a host or a tenant.
// Keys are stored as they are, also with a codec.
func (a Activity[In, Out]) WithKey(key func(In) string) Activity[In, Out] {
	a.key = &key
	return a
}

func (a Activity[In, Out]) gateFor(input In) *events.Gate {
	if a.gate == (events.Gate{}) {
		return nil
	}
	gate := a.gate
	if a.key != nil {
		gate.Key = events.GateKey((*a.key)(input))
	}
	return &gate
}
