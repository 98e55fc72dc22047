package durable

import (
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
		earlier := r.undone[key][at]
		c.first, c.attempt, c.child = earlier.CallPosition(), earlier.Position, earlier.Child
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

// failures remembers the calls that failed, to tell which of them failed the instance.
type failures struct {
	recent    []*CallError
	succeeded bool // a call has, since the last of them
}

const recentFailures = 32

func (f *failures) note(failed *CallError) {
	f.recent, f.succeeded = append(f.recent[max(0, len(f.recent)-recentFailures+1):], failed), false
}

// causeOf is the position of the first failure that err wraps, or else quotes. Failing that it is the last
// failure, unless the code has got over it.
func (f *failures) causeOf(err error) int {
	if position := earliestWrapped(err); position != 0 {
		return position
	}
	text := err.Error()
	for _, failed := range f.recent {
		if strings.Contains(text, failed.Error()) {
			return failed.position
		}
	}
	if len(f.recent) == 0 || f.succeeded {
		return 0
	}
	return f.recent[len(f.recent)-1].position
}

//nolint:errorlint // It walks the chain itself, one error at a time.
func earliestWrapped(err error) (position int) {
	switch wrapper := err.(type) {
	case nil:
	case *CallError:
		return wrapper.position
	case interface{ Unwrap() []error }:
		for _, inner := range wrapper.Unwrap() {
			if at := earliestWrapped(inner); at != 0 && (position == 0 || at < position) {
				position = at
			}
		}
	default:
		return earliestWrapped(errors.Unwrap(err))
	}
	return position
}
