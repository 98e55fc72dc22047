package durable

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"github.com/durajet/durajet/pkg/events"
)

// callKey is what makes a call after a rewind the same as one before it.
type callKey struct {
	kind  events.Type
	name  string
	input [sha256.Size]byte
}

// adoptUndone makes a new call carry on one that a rewind made void, so that it keeps its idempotency key
// and is not run again if it had succeeded. On replay the history says which it was.
func (c *call) adoptUndone() {
	r := c.run
	if r.closed || r.journal.Replaying() || !r.journal.RewoundSince(0) {
		return
	}
	if r.undone == nil {
		r.undone = map[callKey][]*events.Event{}
		for _, e := range r.journal.Undone() {
			key := callKey{e.Type, e.Name, sha256.Sum256(r.open(e.Input))}
			r.undone[key] = append(r.undone[key], e)
		}
	}
	key := callKey{c.kind, c.request.Name, sha256.Sum256(c.request.Input)}
	at := slices.IndexFunc(r.undone[key], func(e *events.Event) bool {
		return e.Detached == c.request.Detached && (c.request.Child == "" || c.request.Child == e.Child)
	})
	if at >= 0 {
		undone := r.undone[key][at]
		c.first, c.attempt, c.child = undone.CallPosition(), undone.Position, undone.Child
		r.undone[key] = slices.Delete(r.undone[key], at, at+1)
	}
}

// refresh gives the call all its attempts and its time again if the run was rewound since its last attempt.
func (c *call) refresh() (rewound bool) {
	if rewound = c.attempt != 0 && c.run.journal.RewoundSince(c.attempt); rewound {
		c.attempts, c.forgiven, c.began = 0, 0, c.run.journal.Now()
	}
	return rewound
}

// failures remembers what failed, to tell where a rewind must begin.
type failures struct {
	recent    []*failure
	succeeded bool // a call has, since the last of them
}

// failure is a call that failed, or a branch that such a call ended.
type failure struct {
	position int    // of the call's last outcome
	text     string // how its error begins; empty for a branch
	round    int    // futures of one round were started with no input in between, as those of a fan-out are
	awaited  bool
}

const (
	recentFailures = 1024
	quotedLength   = 256
)

// note remembers a future's error if it comes from a call that failed by itself. Otherwise it returns nil.
func (f *failures) note(err error, round int, isCall bool) *failure {
	position := earliestWrapped(err)
	if position == 0 || errors.Is(err, ErrCancelled) {
		return nil
	}
	noted := &failure{position: position, round: round}
	if isCall {
		text := err.Error()
		noted.text, f.succeeded = strings.Clone(text[:min(len(text), quotedLength)]), false
	}
	f.recent = append(f.recent[max(0, len(f.recent)-recentFailures+1):], noted)
	return noted
}

// causeOf is the position of the first failure that err wraps or quotes. Failing that it is the last failure,
// unless the code has got over it. Failures of the same fan-out that the code never got to count too.
func (f *failures) causeOf(err error) int {
	cause := earlier(earliestWrapped(err), f.earliestQuoted(err.Error()))
	if cause == 0 && len(f.recent) > 0 && !f.succeeded {
		cause = f.recent[len(f.recent)-1].position
	}
	rounds := map[int]bool{}
	for _, failed := range f.recent {
		rounds[failed.round] = rounds[failed.round] || failed.position == cause
	}
	for _, failed := range f.recent {
		if rounds[failed.round] && !failed.awaited {
			cause = earlier(cause, failed.position)
		}
	}
	return cause
}

// earliestQuoted takes a text that quotes an error n times to mean the last n failures that read so. An
// earlier one was dealt with, and to make that call again could do its work twice.
func (f *failures) earliestQuoted(text string) (position int) {
	quotes := map[string]int{}
	for _, failed := range slices.Backward(f.recent) {
		if failed.text == "" || !failed.awaited {
			continue
		}
		if _, counted := quotes[failed.text]; !counted {
			quotes[failed.text] = strings.Count(text, failed.text)
		}
		if quotes[failed.text]--; quotes[failed.text] >= 0 {
			position = failed.position
		}
	}
	return position
}

// earlier compares positions, of which zero is none.
func earlier(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

//nolint:errorlint // It walks the chain itself, one error at a time.
func earliestWrapped(err error) (position int) {
	switch wrapper := err.(type) {
	case nil:
	case *CallError:
		return wrapper.position
	case interface{ Unwrap() []error }:
		for _, inner := range wrapper.Unwrap() {
			position = earlier(position, earliestWrapped(inner))
		}
	default:
		return earliestWrapped(errors.Unwrap(err))
	}
	return position
}
