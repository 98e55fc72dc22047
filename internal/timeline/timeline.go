// Package timeline turns a history into rows of spans, for the web page and the terminal to draw.
package timeline

import (
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// Kind is what a row or a span stands for.
type Kind string

// The kinds. Only a span is a Backoff, Held, Parked or Paused.
const (
	Activity Kind = "activity"
	Child    Kind = "child"
	Backoff  Kind = "backoff"
	Held     Kind = "held"   // an attempt waits at its limit or breaker
	Parked   Kind = "parked" // a call's policy has left it to an operator
	Paused   Kind = "paused" // an operator has paused a call's retries
	Timer    Kind = "timer"
	Event    Kind = "event"  // one that came in or went out, or an update
	Pause    Kind = "pause"  // the instance was blocked or suspended
	Rewind   Kind = "rewind" // covers the stretch that it made void
	Mark     Kind = "mark"   // any other instant, such as the start and the end
)

// IsHold reports whether a span of this kind is a call that stands still, with no time set for it to go on.
func (k Kind) IsHold() bool { return k == Held || k == Parked || k == Paused }

// State is how a row or a span stands.
type State string

// The states.
const (
	Open      State = "open"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled" // also what was still open when the run ended
)

// Row is one call with all its attempts and back-offs, or one timer, event or pause.
type Row struct {
	Kind  Kind   `json:"kind"`
	Name  string `json:"name"`
	State State  `json:"state"`
	// Note is the latest failure or reason. Like Name and Child, it can be users' text.
	Note        string `json:"note,omitzero"`
	Child       string `json:"child,omitzero"` // the other instance: a child's latest attempt, or a sent event's target
	Attempts    int    `json:"attempts,omitzero"`
	MaxAttempts int    `json:"maxAttempts,omitzero"`
	Local       bool   `json:"local,omitzero"`
	// Spans has at least one, in the order of time.
	Spans []*Span `json:"spans"`
}

// Span is a stretch of a row. That of an instant ends when it starts.
type Span struct {
	Kind  Kind  `json:"kind"`
	State State `json:"state"`
	// Position and Closed are those of the events that began and ended it. Closed is zero if none did.
	Position int       `json:"position"`
	Closed   int       `json:"closed,omitzero"`
	Attempt  int       `json:"attempt,omitzero"` // of a back-off, the one that follows
	Start    time.Time `json:"start"`
	End      time.Time `json:"end,omitzero"` // zero while it is Open
	Due      time.Time `json:"due,omitzero"` // of a timer, a back-off or a scheduled start
	Void     bool      `json:"void,omitzero"`
	Probe    bool      `json:"probe,omitzero"`  // the attempt was let through to test its dependency
	Spared   bool      `json:"spared,omitzero"` // it failed while its breaker was open, and does not count
}

// Last is the row's latest span.
func (r *Row) Last() *Span { return r.Spans[len(r.Spans)-1] }

// Void reports whether a rewind has undone the whole row.
func (r *Row) Void() bool { return r.Last().Void }

// Rows lists what a run's history shows, in the order in which it began.
func Rows(history []*events.Event) []*Row {
	b := builder{history: history, byPosition: make([]*Row, len(history)+1), open: map[int]*Span{}}
	for _, e := range history {
		b.add(e)
	}
	return b.rows
}
