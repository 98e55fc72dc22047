// Package gate keeps an activity's limits and breaker. Each activity and key has an instance of an ordinary
// orchestration, so a gate is as durable as any history, has one writer, and shares no queue with another key.
//
// A held task's owner sends the gate a Signal to ask, gets an Admission, and sends a Signal when the task is over.
package gate

import (
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// What a gate is started with, hears, says and answers.
var (
	Keeper  = durable.NewOrchestration[Memory, struct{}](events.GateName)
	Signals = durable.NewEvent[Signal](events.Reserved + "signal")
	Admit   = durable.NewEvent[Admission](events.Reserved + "admit")
	Inspect = durable.NewQuery[struct{}, Status]("inspect")
)

// Signal is one thing that a gate is told. Each is safe to repeat.
type Signal struct {
	Op Op `json:"op"`
	Ticket
	Rules  *events.Gate `json:"rules,omitzero"`
	Called time.Time    `json:"called,omitzero"` // when the task was scheduled

	Health Health    `json:"health,omitzero"`
	At     time.Time `json:"at,omitzero"` // of the outcome
	// With a closed breaker, successes are not told one by one. Recovered says that the sender has seen such a
	// one since it last told of an outcome, and Successes how many it has seen in about a second.
	Recovered  bool            `json:"recovered,omitzero"`
	Successes  int             `json:"successes,omitzero"`
	RetryAfter events.Duration `json:"retryAfter,omitzero"`
	Reason     string          `json:"reason,omitzero"`
}

// Ticket is a task's place at a gate.
type Ticket struct {
	Instance string `json:"instance,omitzero"`
	Task     string `json:"task,omitzero"`
	// Number grows each time that the task is held.
	Number int `json:"number,omitzero"`
	// By is the time after which the task must not start, if it has one.
	By time.Time `json:"by,omitzero"`
}

// Op is the sort of a signal.
type Op string

// The operations.
const (
	Ask     Op = "ask"
	Leave   Op = "leave"   // the task is over
	Abandon Op = "abandon" // its run has ended, and a worker may still be stopping it
	Trip    Op = "open"    // an operator opens the breaker
	Reset   Op = "close"   // an operator closes it
)

// ByOperator is the reason of a Trip that was given none.
const ByOperator = "opened by an operator"

// Admission lets a held task go or, with a Refusal, fails it.
type Admission struct {
	Ticket
	Probe   bool    `json:"probe,omitzero"` // its failure costs no attempt
	Refusal Refusal `json:"refusal,omitzero"`
}

// Refusal says why a task will not be let go.
type Refusal string

// The refusals.
const (
	Late Refusal = "late"
	Full Refusal = "full"
)

// Failure is the outcome of a task that is refused.
func (r Refusal) Failure() *events.Failure {
	if r == Full {
		return events.NewFailure(durable.ErrQueueFull)
	}
	failure := events.NewFailure(durable.ErrTooLate)
	failure.Message = "its limit or breaker held the attempt past the retry timeout"
	return failure
}

// State is the state of a breaker.
type State string

// The states.
const (
	Closed  State = "closed"
	Open    State = "open"
	Probing State = "probing"
	Ramping State = "ramping"
)

// Circuit is how a breaker stands. It is the custom status of the gate's instance.
type Circuit struct {
	State State     `json:"state"`
	Since time.Time `json:"since,omitzero"`
	// Until is when an open breaker probes. One that an operator opened has none, and stays open.
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason,omitzero"` // why it opened
	Passed int       `json:"passed,omitzero"` // probes that have succeeded
}

// Holds reports whether the dependency is taken to be down, so that a failure is not its task's fault. That
// ends with the first probe that succeeds, or an input that always fails would never use up its attempts.
func (c Circuit) Holds() bool { return c.State == Open || c.State == Probing && c.Passed == 0 }

// Status sums up a gate.
type Status struct {
	Activity string `json:"activity"`
	Key      string `json:"key"`
	Circuit
	Rules   events.Gate `json:"rules"`
	Waiting int         `json:"waiting"`
	Running int         `json:"running"` // admitted and not over; tasks that pass a closed breaker are not counted
}
