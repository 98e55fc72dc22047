package durable

import (
	"fmt"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/retry"
)

// Errors that the engine gives, for errors.Is.
var (
	// ErrCancelled is the outcome of something that was cancelled, and of waiting on a cancelled Context.
	ErrCancelled = NewError(cancelledKind, "cancelled")
	// ErrTerminated is the outcome of an instance that was terminated.
	ErrTerminated = NewError(replay.TerminatedKind, "terminated")
	// ErrAttemptTimeout is the failure of an attempt that ran past the policy's AttemptTimeout.
	ErrAttemptTimeout = NewError("durajet.attempt-timeout", "the attempt timed out")
	// ErrTooLate is the failure of an attempt that no worker took, or that a limit or breaker held, until the policy's Timeout.
	ErrTooLate = NewError("durajet.too-late", "no worker took the attempt before the retry timeout")
	// ErrQueueFull is the failure of an attempt that found no room to wait at its activity's limit or breaker.
	ErrQueueFull = NewError("durajet.queue-full", "too many tasks wait at the activity's limit or breaker")
	// ErrPanicked is the failure of an activity that panicked. Its events.Failure has the stack.
	ErrPanicked = NewError("durajet.panicked", "panic")
	// ErrKilledWorker is the failure of a task during which its process died five times.
	ErrKilledWorker = NewError("durajet.killed-worker", "the task killed its worker five times")
	// ErrExists is the failure of a start whose instance id is taken.
	ErrExists = NewError("durajet.exists", "the instance id exists")
	// ErrUndelivered is the failure of an event that was sent to an unknown or finished instance.
	ErrUndelivered = NewError("durajet.undelivered", "the event was not delivered")
	// ErrNoHandler is the error of a query or an update that the instance has no handler for.
	ErrNoHandler = NewError("durajet.no-handler", "the instance has no handler")
	// ErrUnanswered is the error of an update whose run ended before its handler returned.
	ErrUnanswered = NewError(replay.UnansweredKind, "the run ended before it answered the update")
	// ErrBadPayload is the failure to encode or decode an input, result or event.
	ErrBadPayload = NewError("durajet.bad-payload", "bad payload")
)

// NewError returns a sentinel that errors.Is recognises by its kind in any process. The kind is stored in
// histories, so keep it when you reword the message.
func NewError(kind, message string) error { return &kindedError{kind, message} }

type kindedError struct{ kind, message string }

func (e *kindedError) Error() string     { return e.message }
func (e *kindedError) ErrorKind() string { return e.kind }

// CallError is how a call to an activity or a sub-orchestration fails.
type CallError struct {
	Name     string
	Attempts int
	Stopped  retry.Reason // why there was no further attempt; empty for a call with no policy
	Cause    error        `json:"-"` // the last attempt's failure

	position int // of that failure in the history
}

func (e *CallError) Error() string {
	if e.Stopped == "" {
		return fmt.Sprintf("%s failed: %v", e.Name, e.Cause)
	}
	return fmt.Sprintf("%s failed on attempt %d (%s): %v", e.Name, e.Attempts, e.Stopped, e.Cause)
}

// Unwrap returns the last attempt's failure.
func (e *CallError) Unwrap() error { return e.Cause }

// cancelledError is the last failure of a call that was cancelled. It is ErrCancelled too.
type cancelledError struct{ cause error }

func (e cancelledError) Error() string     { return e.cause.Error() }
func (e cancelledError) Unwrap() error     { return e.cause }
func (e cancelledError) Is(err error) bool { return err == ErrCancelled }
func (e cancelledError) ErrorKind() string { return cancelledKind }

const cancelledKind = replay.CancelledKind

func badPayload(what, name string, err error) error {
	return fmt.Errorf("%w: %s %s: %w", ErrBadPayload, what, name, err)
}

// Duration is a time.Duration for inputs that people type: JSON spells it as text, such as "90s".
type Duration = events.Duration
