package replay

import (
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// Program is the code of one run, paused wherever it waits.
type Program interface {
	// Deliver hands the code one input and runs it until it waits again.
	Deliver(input *events.Event)
	// Settle follows the inputs of a step. If the run is over, it issues the final command.
	Settle()
	// Queues says which events the code waits for and which it has not read.
	Queues() EventQueues
	// TakeStatus returns the custom status if the code has changed it since the last call, or else nil.
	TakeStatus() json.RawMessage
	// Query answers a question about the code's state, and changes nothing.
	Query(name string, input json.RawMessage) (json.RawMessage, error)
	// CheckUpdate says why the code would not take an update.
	CheckUpdate(name string, input json.RawMessage) error
	// CheckResult says why the call that waits on a position cannot take a result.
	CheckResult(position int, result json.RawMessage) error
	// Close frees the code without recording anything more. It does not wait for the code.
	Close()
}

// Catalog is the orchestrations of one build.
type Catalog interface {
	// Program returns new code for a run, or nil if the build lacks that version of the orchestration.
	Program(name string, version int, journal *Journal) Program
}

// Journal is a program's only view of the world. On replay it checks each command against the history;
// afterwards it collects them.
type Journal struct {
	instance, run string
	now           time.Time
	replaying     bool
	recorded      []*events.Event // on replay, the commands of this step that the code has yet to repeat
	issued        []*events.Event
	next          int // position of the next command
	limit         int
	fault         *events.Block
	watch         *Watch
	repeated      func(*events.Event, events.Data)
	state         *State
}

// Watch lets another goroutine see whether code is making progress, and give up on it.
type Watch struct {
	progress  atomic.Int64
	abandoned atomic.Bool
}

// Progress grows with each input delivered.
func (w *Watch) Progress() int64 { return w.progress.Load() }

// Abandon stops the code at its next call to the engine. Its machine must not be used again.
func (w *Watch) Abandon() { w.abandoned.Store(true) }

// Instance is the instance's id.
func (j *Journal) Instance() string { return j.instance }

// Run is the run's id.
func (j *Journal) Run() string { return j.run }

// Now is the time of the turn in which the code first saw the current input.
func (j *Journal) Now() time.Time { return j.now }

// Replaying reports whether the code is repeating what the history already holds.
func (j *Journal) Replaying() bool { return j.replaying }

// Peek returns, on replay, the command that the history expects next. Otherwise it returns nil.
func (j *Journal) Peek() *events.Event {
	if len(j.recorded) == 0 {
		return nil
	}
	return j.recorded[0]
}

// Undone lists, in order, the calls that a rewind made void and that the code has not made again.
func (j *Journal) Undone() []*events.Event { return j.state.undoneCalls() }

// RewoundSince reports whether the run was rewound between a position and the next command.
func (j *Journal) RewoundSince(position int) bool {
	return slices.ContainsFunc(j.state.rewinds, func(at int) bool { return position < at && at < j.next })
}

// NextPosition is the position that the next command takes.
func (j *Journal) NextPosition() int { return j.next }

// Issue records a command, or on replay matches it. What it returns is what counts: a fire time or a
// value in the history wins over the one that today's code asks for.
func (j *Journal) Issue(kind events.Type, data events.Data) *events.Event {
	position := j.next
	j.next++
	recorded := j.Peek()
	if recorded != nil && recorded.Type == kind && recorded.Name == data.Name && recorded.Ref == data.Ref {
		if j.recorded = j.recorded[1:]; j.repeated != nil {
			j.repeated(recorded, data)
		}
		return recorded
	}
	command := &events.Event{Type: kind, Instance: j.instance, Run: j.run, Position: position, Time: j.now, Data: data}
	switch {
	case j.replaying:
		j.diverge(position, recorded, command)
	case position > j.limit:
		j.Fail(tooLong(j.limit))
	default:
		j.issued = append(j.issued, command)
	}
	return command
}

// Fail blocks the instance. The first fault counts.
func (j *Journal) Fail(fault *events.Block) {
	if j.fault == nil {
		j.fault = fault
	}
}

// Stopped reports whether the code should run no further.
func (j *Journal) Stopped() bool { return j.fault != nil || j.watch.abandoned.Load() }

func (j *Journal) diverge(position int, recorded, issued *events.Event) {
	fault := &events.Block{
		Reason: "the code diverged from its history", Position: position,
		Expected: describe(recorded), Actual: describe(issued),
	}
	if issued != nil { // the code is on this stack, and so is any panic whose deferred call issued the command
		fault.Stack = events.Clip(string(debug.Stack()), 8<<10)
	}
	j.Fail(fault)
}

func describe(command *events.Event) string {
	switch {
	case command == nil:
		return "nothing"
	case command.Name != "":
		return fmt.Sprintf("%s %q", command.Type.Short(), command.Name)
	case command.Ref != 0:
		return fmt.Sprintf("%s of position %d", command.Type.Short(), command.Ref)
	default:
		return command.Type.Short()
	}
}

func tooLong(limit int) *events.Block {
	return &events.Block{Reason: fmt.Sprintf("the run reached the limit of %d events; raise max-events, or continue as new sooner", limit)}
}
