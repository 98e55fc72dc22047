package instance

import (
	"encoding/json"
	"time"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// Stored is a turn that has just been stored. A run that continued as new within it is not among its Events.
type Stored struct {
	State    *replay.State
	Events   []*events.Event
	Accepted []Decision
	// Began is when the owner took the letters, before it loaded the instance.
	Began time.Time
	// Starts says that the turn made the instance.
	Starts bool
	// Late is how long after its time a timer fired, or zero if none did.
	Late time.Duration
	// StatusBefore is the custom status that the instance had, as it is stored.
	StatusBefore json.RawMessage
}

// observe shows a stored turn to the process, and notes the span that its effects belong to.
func (i *Instance) observe(t *turn, batch []*events.Event, sent int) {
	state := t.machine.State
	stored := Stored{State: state, Events: batch, Accepted: t.accepted, Began: t.began, Late: time.Duration(state.Lateness(sent))}
	if stored.Late == 0 && t.replaced != nil {
		stored.Late = time.Duration(t.replaced.Lateness(t.storedLength))
	}
	if stored.Starts = t.starts; !t.starts {
		stored.StatusBefore = t.statusBefore
	}
	if i.Observe != nil {
		i.Observe(stored)
	}
	if i.Trace != nil && state.Started.Trace != "" {
		i.span = i.Trace(stored)
	}
}

// State is what is known of the instance between turns, or nil.
func (i *Instance) State() *replay.State {
	if i.machine == nil {
		return nil
	}
	return i.machine.State
}

// Gate sums up an instance that keeps a gate, between turns. It is nil for any other, and if that cannot be told.
func (i *Instance) Gate() *gate.Status {
	if m := i.machine; m == nil || m.Started.Name != events.GateName || m.Blocked != nil || !m.HasCode() {
		return nil
	}
	answer, err := i.machine.Query(gate.Inspect.Name(), nil)
	if err == nil {
		answer, err = events.Open(i.Registry.Codec(), answer)
	}
	status, bad := events.DecodePayload[gate.Status](answer)
	if err != nil || bad != nil {
		return nil
	}
	return &status
}
