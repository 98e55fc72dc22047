package history

import (
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// MaxError is how many bytes of an error a list shows.
const MaxError = 200

// Digest is the part of a turn's header that lets a list do without the turn's events.
type Digest struct {
	// Created and Parent are on a run's first turn.
	Created time.Time `json:"created,omitzero"`
	Parent  string    `json:"parent,omitzero"`
	// Error is the beginning of the instance's failure, or of what blocks it.
	Error string `json:"error,omitzero"`
	// Late is how long after its time a timer of this turn fired.
	Late events.Duration `json:"late,omitzero"`
}

// digest fills in what a turn's events and the turn before it say.
func (t *Turn) digest(previous *Turn, batch []*events.Event) {
	if !t.Purged {
		t.Error = previous.Error
	}
	for _, e := range batch {
		switch e.Type {
		case events.ExecutionStarted:
			t.Created, t.Error = e.Time, ""
			if e.Lineage != nil {
				t.Created = e.Lineage.CreatedAt
			}
			if e.Parent != nil {
				t.Parent = e.Parent.Instance
			}
		case events.ExecutionBlocked:
			t.Error = events.Clip(e.Block.String(), MaxError)
		case events.ExecutionFailed, events.ExecutionCancelled, events.ExecutionTerminated, events.ExecutionCompleted,
			events.ExecutionUnblocked, events.ExecutionRewound:
			if t.Error = ""; e.Failure != nil {
				t.Error = events.Clip(e.Failure.Message, MaxError)
			}
		default:
		}
	}
}
