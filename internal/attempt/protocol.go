// Package attempt runs one attempt of an activity, for a worker or, if it is local, an orchestrator: it
// claims the task, keeps its lease, hears of cancellation, and reports the outcome.
package attempt

import "time"

// Headers of a task.
const (
	// OwnerHeader is the subject under which the task's owner takes claims and results.
	OwnerHeader = "Durajet-Owner"
	// ResentHeader marks a task that may have been sent before.
	ResentHeader = "Durajet-Resent"
	// CopyHeader marks a task that a worker took out of a pack and put back by itself. It gives the pack's
	// sequence, which stands for the message's own, and the task counts as redelivered.
	CopyHeader = "Durajet-Copy"
)

// The last token of a request to an owner.
const (
	ClaimToken  = "claim"
	ResultToken = "result"
)

const (
	// Lease is how long a task stays with a worker that gives no sign of life.
	Lease = 5 * time.Second
	// RenewEvery is the longest gap between a running task's signs of life.
	RenewEvery = 1500 * time.Millisecond
	// freshFor is how long a task can wait in its queue and still be started without a claim.
	freshFor = time.Second
)

// Claim asks an owner whether a task should run, or go on running.
type Claim struct {
	Instance string `json:"instance"`
	Task     string `json:"task"`
	Worker   string `json:"worker"`
	// Copy is the stream sequence of the message that carried the task. A local task has none.
	Copy uint64 `json:"copy,omitzero"`
	// Sending tells apart the copies of a task that has been back to its gate: its "cause", or else its position.
	Sending     int   `json:"sending,omitzero"`
	AgeMillis   int64 `json:"ageMs,omitzero"` // of that message
	Redelivered bool  `json:"redelivered,omitzero"`
	Resent      bool  `json:"resent,omitzero"`
	Running     bool  `json:"running,omitzero"` // this is a renewal
}

// Answer is an owner's reply to a claim or a result.
type Answer string

// The answers.
const (
	Granted     Answer = "granted"     // run it
	Cancelled   Answer = "cancelled"   // report it as cancelled; if it runs, stop it and report the outcome
	Closed      Answer = "closed"      // its outcome is recorded or unwanted: acknowledge it
	Taken       Answer = "taken"       // another worker runs it: put it back for later
	Unavailable Answer = "unavailable" // ask again
)
