package replay

import (
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// firing is a TimerFired, and how long after its time it came.
type firing struct {
	position int
	late     time.Duration
}

func (s *State) noteFiring(fired *events.Event) {
	if timer := s.open[fired.Ref]; timer != nil {
		// A timer for an instant in the past was due when it was set.
		s.firing = firing{fired.Position, max(time.Nanosecond, min(fired.Time.Sub(timer.FireAt), fired.Time.Sub(timer.Time)))}
	}
}

// Lateness is how late the latest timer fired, if that was after a position. It is zero only if none did.
func (s *State) Lateness(after int) events.Duration {
	if s.firing.position <= after {
		return 0
	}
	return events.Duration(s.firing.late)
}
