// Package check judges a simulation by the guarantees. It is told what reaches the streams, the workers and the
// clients, and keeps its own account of that. It calls the engine only for the cold replays of guarantee 7.
package check

import (
	"fmt"
	"time"

	"github.com/durajet/durajet/pkg/replay"
)

// The checkers.
const (
	Durable    = "guarantee 1, what is acknowledged is stored"
	OneHistory = "guarantee 2, one history"
	Effective  = "guarantee 3, commands take effect"
	Attempts   = "guarantee 4, attempts"
	Punctual   = "guarantee 5, timers"
	Delivery   = "guarantee 6, events"
	Replayable = "guarantee 7, replay"
	Isolated   = "guarantee 8, nothing is held up"
	Limits     = "limits"
	Ticks      = "schedules"
	Ends       = "every instance ends"
)

// Violation is a promise that was broken.
type Violation struct{ Checker, Text string }

func (v *Violation) String() string { return v.Checker + ": " + v.Text }

// Judge watches one simulation.
type Judge struct {
	// Violation is the first.
	Violation *Violation
	// Counts is how often each type of event was stored.
	Counts map[string]int

	now     func() time.Time
	skew    time.Duration // the furthest that a clock is off
	catalog replay.Catalog

	ledger
	requests
	effects
	attempts
	ticks
	questions []*question
}

// NewJudge returns a judge that reads the true time from now, and replays histories with catalog.
func NewJudge(now func() time.Time, skew time.Duration, catalog replay.Catalog) *Judge {
	return &Judge{
		now: now, skew: skew, catalog: catalog, Counts: map[string]int{},
		ledger:   ledger{current: map[string]*run{}, lives: map[string]*life{}},
		requests: requests{byToken: map[string]*request{}},
		effects:  effects{seen: map[string]bool{}},
		attempts: attempts{runs: map[string]int{}, outputs: map[string]string{}, closedAt: map[string]time.Time{}},
	}
}

// Fail notes a violation.
func (j *Judge) Fail(checker, format string, args ...any) {
	if j.Violation == nil {
		j.Violation = &Violation{checker, fmt.Sprintf(format, args...)}
	}
}

// Finish makes the checks that hold only once all is over.
func (j *Judge) Finish() {
	j.finishRequests()
	j.finishEffects()
	j.finishTicks()
}
