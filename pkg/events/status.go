package events

import (
	"encoding/json"
	"time"
)

// Phase is where an instance is in its life.
type Phase string

// The phases. The last four are final.
const (
	Pending    Phase = "Pending" // no orchestrator has read its start yet, or its start time is still to come
	Running    Phase = "Running"
	Suspended  Phase = "Suspended"
	Blocked    Phase = "Blocked" // its code does not fit its history, panics, spins or is missing
	Completed  Phase = "Completed"
	Failed     Phase = "Failed"
	Cancelled  Phase = "Cancelled"
	Terminated Phase = "Terminated"
)

// Phases lists every phase.
func Phases() []Phase {
	return []Phase{Pending, Running, Suspended, Blocked, Completed, Failed, Cancelled, Terminated}
}

// Final reports whether an instance in this phase has ended.
func (p Phase) Final() bool {
	return p == Completed || p == Failed || p == Cancelled || p == Terminated
}

// Status sums up an instance.
type Status struct {
	ID           string            `json:"id"`
	Name         string            `json:"name"`
	Version      int               `json:"version,omitzero"`
	Phase        Phase             `json:"status"`
	Input        json.RawMessage   `json:"input"`
	Output       json.RawMessage   `json:"output"`
	Error        *Failure          `json:"error"`
	Why          string            `json:"why"` // what it waits for, in one sentence; empty once it has ended
	WaitingOn    []Wait            `json:"waitingOn"`
	Retries      []Retry           `json:"retries,omitempty"`    // the calls that have failed and go on, and the last that was given up
	MoreRetries  int               `json:"moreRetries,omitzero"` // that were left out of Retries
	Tags         map[string]string `json:"tags,omitempty"`
	CustomStatus json.RawMessage   `json:"customStatus,omitzero"`
	Unread       map[string]int    `json:"unreadEvents,omitempty"` // by lower-case name
	Block        *Block            `json:"block,omitzero"`
	Parent       string            `json:"parent,omitzero"`
	Run          string            `json:"run,omitzero"`
	FirstRun     string            `json:"firstRun,omitzero"` // differs from Run after a continue-as-new
	Events       int               `json:"events"`
	CreatedAt    time.Time         `json:"createdAt"`
	UpdatedAt    time.Time         `json:"updatedAt"`
	// Abridged says that Input, or Input and Output, were left out because the status would not fit a NATS message.
	Abridged bool `json:"abridged,omitzero"`
}

// Fitted returns s, or an Abridged copy if s would not fit a NATS message.
func (s *Status) Fitted() *Status {
	const room = MaxInline - 256<<10 // its errors and waits can be long too
	if len(s.Input)+len(s.Output) > room {
		s = new(*s)
		if s.Input, s.Abridged = nil, true; len(s.Output) > room {
			s.Output = nil
		}
	}
	return s
}

// WaitKind is the sort of thing that an instance waits on.
type WaitKind string

// The kinds of wait.
const (
	WaitActivity     WaitKind = "activity"
	WaitChild        WaitKind = "child"
	WaitTimer        WaitKind = "timer"
	WaitRetry        WaitKind = "retry"
	WaitOperator     WaitKind = "operator" // to resume a call that is paused or parked
	WaitGate         WaitKind = "gate"     // a limit, or a breaker that is not closed
	WaitEvent        WaitKind = "event"
	WaitOrchestrator WaitKind = "orchestrator"
)

// Wait is one thing that an instance waits on.
type Wait struct {
	Kind        WaitKind  `json:"kind"`
	Summary     string    `json:"summary"` // for people; it can quote users' text
	Name        string    `json:"name,omitzero"`
	Position    int       `json:"position,omitzero"` // of the command in the history
	Attempt     int       `json:"attempt,omitzero"`
	MaxAttempts int       `json:"maxAttempts,omitzero"`
	LastError   string    `json:"lastError,omitzero"` // of the attempt before
	FireAt      time.Time `json:"fireAt,omitzero"`
	Child       string    `json:"child,omitzero"`
	Local       bool      `json:"local,omitzero"`    // the activity runs in the orchestrator
	Unserved    bool      `json:"unserved,omitzero"` // no worker answers for the activity
}
