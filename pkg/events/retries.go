package events

import (
	"slices"
	"strings"
	"time"
)

// RetryAction is what an operator does to a call that is being retried.
type RetryAction string

// The actions.
const (
	RetryNow    RetryAction = "now"     // make the next attempt at once
	RetryPause  RetryAction = "pause"   // make no attempt until resumed; the policy's Timeout stands still
	RetryResume RetryAction = "resume"  // go on; a call that its policy parked gets all its attempts again
	RetryGiveUp RetryAction = "give-up" // fail the call with its last error
	RetrySupply RetryAction = "supply"  // complete the call with a result
)

// RetryActions lists every action.
func RetryActions() []RetryAction {
	return []RetryAction{RetryNow, RetryPause, RetryResume, RetryGiveUp, RetrySupply}
}

// RetryState is where a retried call stands.
type RetryState string

// The states.
const (
	RetryRunning  RetryState = "running" // an attempt has no outcome yet
	RetryWaiting  RetryState = "waiting" // in a back-off
	RetryPaused   RetryState = "paused"
	RetryIsParked RetryState = "parked" // its policy has given up, and left it to an operator
	RetryOver     RetryState = "stopped"
)

// Retry sums up the attempts of one call.
type Retry struct {
	Call     int        `json:"call"` // position of its first attempt
	Name     string     `json:"name"`
	State    RetryState `json:"state"`
	Failures int        `json:"failures"`
	NextAt   time.Time  `json:"nextAt,omitzero"`
	First    string     `json:"firstError"`
	Last     string     `json:"lastError"`
	// Kinds are the kinds and Go types in the last error's chain.
	Kinds []string `json:"kinds,omitempty"`
	// Errors counts each distinct message, in the order of their first appearance. Past ten, new ones count as "others".
	Errors []ErrorCount `json:"errors"`
}

// ErrorCount is how often one error has come.
type ErrorCount struct {
	Message string `json:"message"`
	Count   int    `json:"count"`
}

// RetryPick says which of an instance's calls an action is for. Its zero value picks all that have failed
// and are not over. With Activity or Call, and no Error, it also picks a call in its first attempt.
type RetryPick struct {
	Activity string `json:"activity,omitzero"` // or the name of a child
	// Error is a kind or type in the last error's chain, or a part of its message in any letter case.
	Error string `json:"error,omitzero"`
	Call  int    `json:"call,omitzero"`
	// FailedOnly leaves out calls in their first attempt, whatever else is given.
	FailedOnly bool `json:"failedOnly,omitzero"`
}

// Picks reports whether p is for a call.
func (p RetryPick) Picks(r *Retry) bool {
	return r.State != RetryOver && (p.Activity == "" || p.Activity == r.Name) && (p.Call == 0 || p.Call == r.Call) &&
		(p.Error == "" || slices.Contains(r.Kinds, p.Error) || strings.Contains(strings.ToLower(r.Last), strings.ToLower(p.Error)))
}

// Timer is a pending timer.
type Timer struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"` // given by the code, or by the engine for one of its own; it can be empty
	Instance string    `json:"instance"`
	FireAt   time.Time `json:"fireAt"`
}

// TimerName is what a list calls the timer of a TimerCreated.
func (e *Event) TimerName() string {
	switch {
	case e.Attempt > 0:
		return "retry:" + e.Name
	case e.Reason == ScheduledStart:
		return "start:scheduled"
	case e.Ref > 0:
		return "timeout:child"
	default:
		return e.Label
	}
}
