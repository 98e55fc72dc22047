// Package events defines the CloudEvents that make up a history, their codec, and failures as data.
package events

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"strconv"
	"strings"
	"time"
)

// Type is a CloudEvent type: "durajet." and the Durable Task name.
type Type string

// Inputs: what happened to an instance.
const (
	ExecutionStarted         Type = "durajet.ExecutionStarted"
	ExecutionCancelRequested Type = "durajet.ExecutionCancelRequested"
	EventRaised              Type = "durajet.EventRaised"
	TaskCompleted            Type = "durajet.TaskCompleted"
	TaskFailed               Type = "durajet.TaskFailed"
	TimerFired               Type = "durajet.TimerFired"
	ChildCompleted           Type = "durajet.SubOrchestrationInstanceCompleted"
	ChildFailed              Type = "durajet.SubOrchestrationInstanceFailed"
	Delivered                Type = "durajet.Delivered"    // the answer to an EventSent, or to the start of a detached child
	TimerRevoked             Type = "durajet.TimerRevoked" // an operator cancelled it
	RetryOrdered             Type = "durajet.RetryOrdered" // its Reason is a RetryAction
	UpdateRequested          Type = "durajet.UpdateRequested"
)

// Commands: what its code decided.
const (
	TaskScheduled        Type = "durajet.TaskScheduled"
	TaskCancelRequested  Type = "durajet.TaskCancelRequested"
	TimerCreated         Type = "durajet.TimerCreated"
	TimerCancelled       Type = "durajet.TimerCancelled"
	ChildCreated         Type = "durajet.SubOrchestrationInstanceCreated"
	ChildCancelRequested Type = "durajet.SubOrchestrationInstanceCancelRequested"
	EventSent            Type = "durajet.EventSent"
	UpdateCompleted      Type = "durajet.UpdateCompleted"
	PatchMarked          Type = "durajet.PatchMarked"
	RetryParked          Type = "durajet.RetryParked"
	RetryStopped         Type = "durajet.RetryStopped"
	SideEffectRecorded   Type = "durajet.SideEffectRecorded"
	ExecutionCompleted   Type = "durajet.ExecutionCompleted"
	ExecutionFailed      Type = "durajet.ExecutionFailed"
	ExecutionCancelled   Type = "durajet.ExecutionCancelled"
	ContinueAsNew        Type = "durajet.ContinueAsNew"
)

// Notes of the engine, which the code never sees.
const (
	ExecutionBlocked    Type = "durajet.ExecutionBlocked"
	ExecutionUnblocked  Type = "durajet.ExecutionUnblocked"
	ExecutionSuspended  Type = "durajet.ExecutionSuspended"
	ExecutionResumed    Type = "durajet.ExecutionResumed"
	ExecutionRewound    Type = "durajet.ExecutionRewound" // the events from its Ref up to it are void
	CustomStatusSet     Type = "durajet.CustomStatusSet"
	TaskHeld            Type = "durajet.TaskHeld" // it waits at its gate
	TaskAdmitted        Type = "durajet.TaskAdmitted"
	TimerMoved          Type = "durajet.TimerMoved"
	ExecutionTerminated Type = "durajet.ExecutionTerminated"
)

// IsInput reports whether events of this type are handed to the code.
func (t Type) IsInput() bool {
	switch t {
	case ExecutionStarted, ExecutionCancelRequested, EventRaised, UpdateRequested, RetryOrdered:
		return true
	default:
		return t.IsOutcome()
	}
}

// IsOutcome reports whether events of this type close the command that their Ref names.
func (t Type) IsOutcome() bool {
	switch t {
	case TaskCompleted, TaskFailed, TimerFired, TimerRevoked, ChildCompleted, ChildFailed, Delivered:
		return true
	default:
		return false
	}
}

// IsCommand reports whether events of this type come from the code, which must repeat them on replay.
func (t Type) IsCommand() bool {
	switch t {
	case TaskScheduled, TaskCancelRequested, TimerCreated, TimerCancelled, ChildCreated, ChildCancelRequested,
		EventSent, UpdateCompleted, PatchMarked, RetryParked, RetryStopped, SideEffectRecorded,
		ExecutionCompleted, ExecutionFailed, ExecutionCancelled, ContinueAsNew:
		return true
	default:
		return false
	}
}

// Short is the type without its "durajet." prefix.
func (t Type) Short() string { return string(t[min(len(t), len("durajet.")):]) }

// Event is one entry of a history.
type Event struct {
	Type     Type
	Instance string
	Run      string
	Position int       // counts from 1 in each run
	Time     time.Time // the same for every event of a turn
	Data
}

// ID is the event's CloudEvent id. That of a TaskScheduled or TimerCreated also names the task or timer.
func (e *Event) ID() string { return ID(e.Run, e.Position) }

// ID is the CloudEvent id of a position in a run.
func ID(run string, position int) string { return run + "." + strconv.Itoa(position) }

// Data is an event's CloudEvent data. Each type uses a few of the fields; docs/protocol.md says which.
// Payloads are omitzero, because the codec's omitempty would also drop {}, [] and "".
type Data struct {
	Name    string          `json:"name,omitzero"` // of the orchestration, activity, event, update or patch
	Ref     int             `json:"ref,omitzero"`  // position of the command that this event is about
	Input   json.RawMessage `json:"input,omitzero"`
	Output  json.RawMessage `json:"output,omitzero"`
	Failure *Failure        `json:"failure,omitzero"`
	Reason  string          `json:"reason,omitzero"`
	FireAt  time.Time       `json:"fireAt,omitzero"`
	Label   string          `json:"label,omitzero"` // a timer's name, which replay does not compare

	Attempt     int       `json:"attempt,omitzero"`
	MaxAttempts int       `json:"maxAttempts,omitzero"`
	Call        int       `json:"call,omitzero"` // on a retry, the position of the first attempt
	Previous    *Failure  `json:"previous,omitzero"`
	Local       bool      `json:"local,omitzero"`
	Timeout     Duration  `json:"timeout,omitzero"` // for this attempt, once it runs
	StartBy     time.Time `json:"startBy,omitzero"` // the attempt does not start after this
	Child       string    `json:"child,omitzero"`   // instance id of a sub-orchestration, or of the receiver of an event
	Detached    bool      `json:"detached,omitzero"`
	Notify      string    `json:"notify,omitzero"` // the event that a detached child raises on its starter when it ends
	Gate        *Gate     `json:"gate,omitzero"`
	// Spared marks the failure of an attempt that does not count, because its breaker was open, and the admission of a probe.
	Spared bool `json:"spared,omitzero"`
	// Rewound marks an outcome that only asks for the call to be made again, and the attempt that does so.
	Rewound bool `json:"rewound,omitzero"`

	Version      int               `json:"version,omitzero"` // of the orchestration
	Tags         map[string]string `json:"tags,omitempty"`
	Trace        string            `json:"traceparent,omitzero"`
	CustomStatus json.RawMessage   `json:"customStatus,omitzero"`

	Key string `json:"key,omitzero"` // tells a repeated start, event or update from a new one
	// Heard is, on a start that reuses an id, the keys of what other instances had sent there and may send again.
	Heard   []string       `json:"heard,omitempty"`
	Parent  *Parent        `json:"parent,omitzero"`
	Lineage *Lineage       `json:"lineage,omitzero"`
	Carried []Raised       `json:"carried,omitempty"` // unread events that pass to the next run
	Unread  map[string]int `json:"unread,omitempty"`  // at the end, how many events of each name went unread

	Block *Block `json:"block,omitzero"`
	// Unseen is the position from which inputs were kept from the code, as they are when it is blocked or suspended.
	Unseen int `json:"unseen,omitzero"`
	// Cause is the position of the outcome that made an instance fail, if it was one. In a task that is sent
	// after waiting at its gate, it is that of the TaskAdmitted.
	Cause int `json:"cause,omitzero"`
}

// The reasons that the engine gives.
const (
	// ScheduledStart is the Reason of the timer that holds an instance back until its start time.
	ScheduledStart = "scheduled start"
	// Compensated is the Reason of the failure of an instance that has undone its steps.
	Compensated = "compensated"
)

// CallPosition is the position of the first attempt of the call that a command belongs to.
func (e *Event) CallPosition() int { return cmp.Or(e.Call, e.Position) }

// Parent names the call that started a sub-orchestration.
type Parent struct {
	Instance string `json:"instance"`
	Run      string `json:"run"`
	Position int    `json:"position"`      // of the SubOrchestrationInstanceCreated
	Call     int    `json:"call,omitzero"` // on a retry, the position of the first attempt
	Detached bool   `json:"detached,omitzero"`
	Notify   string `json:"notify,omitzero"`
}

// Ended is the data of the event that a detached child raises when it ends.
type Ended struct {
	ID    string `json:"id"`
	Phase Phase  `json:"status"`
}

// Lineage is what a run inherits through continue-as-new.
type Lineage struct {
	FirstRun  string    `json:"firstRun"`
	CreatedAt time.Time `json:"createdAt"`
	Keys      []string  `json:"keys,omitempty"`   // of recent events, oldest first
	Carried   int       `json:"carried,omitzero"` // how many unread events follow the start
}

// Raised is an external event.
type Raised struct {
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input,omitzero"`
}

// Block says why an instance's code cannot go on.
type Block struct {
	Reason   string `json:"reason"`
	Position int    `json:"position,omitzero"`
	Expected string `json:"expected,omitzero"` // what the history has there
	Actual   string `json:"actual,omitzero"`   // what the code did
	Stack    string `json:"stack,omitzero"`
}

// String is the block in one sentence.
// Panicked begins the reason of a block whose code panicked. The panic's value follows.
const Panicked = "the code panicked"

// LogValue leaves out the value of a panic, which can quote a payload.
func (b *Block) LogValue() slog.Value {
	if strings.HasPrefix(b.Reason, Panicked) {
		return slog.StringValue(Panicked + "; the instance's status has the value and the stack")
	}
	return slog.StringValue(b.String())
}

func (b *Block) String() string {
	text := b.Reason
	if b.Position > 0 {
		text += " at position " + strconv.Itoa(b.Position)
	}
	if b.Expected != "" {
		text += ": the history has " + b.Expected + ", the code asked for " + b.Actual
	}
	return text
}
