package attempt

import (
	"time"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/pkg/events"
)

func (j *Job) isBarred(gates *gate.Views) bool {
	if j.Task.Gate == nil || j.Task.Local {
		return false
	}
	holds, suspected := gates.Holds(events.GateID(j.Task.Name, j.Task.Gate.Key))
	return holds || !suspected.IsZero()
}

// NoteHealth counts the job's outcome, so that a worker that sees an outage begin claims its next tasks before it is told to.
func (j *Job) NoteHealth(now time.Time, gates *gate.Views, failure *events.Failure) {
	if j.Task.Gate == nil || j.Task.Gate.Breaker == nil || j.Task.Local {
		return
	}
	seen := gate.Signal{Health: gate.HealthOf(failure)}
	if seen.Health == gate.Ill {
		seen.RetryAfter = failure.Wait
	}
	if seen.Health != "" {
		gates.Note(now, events.GateID(j.Task.Name, j.Task.Gate.Key), j.Task.Gate.Breaker, &seen)
	}
}
