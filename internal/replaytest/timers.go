package replaytest

import (
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// Advance moves the clock on, and fires each timer on the way at its own time.
func (h *Hub) Advance(d time.Duration) {
	end := h.Now.Add(d)
	for len(h.timers) > 0 && !h.nextTimer().FireAt.After(end) {
		h.fire(h.nextTimer())
	}
	h.Now = end
}

// Timers is how many timers are stored.
func (h *Hub) Timers() int { return len(h.timers) }

// Fired is the input that a timer's firing delivers.
func Fired(timer *events.Event) *events.Event {
	return &events.Event{Type: events.TimerFired, Instance: timer.Instance, Run: timer.Run, Data: events.Data{Ref: timer.Position}}
}

func (h *Hub) nextTimer() *events.Event {
	return slices.MinFunc(h.timers, func(a, b *events.Event) int { return a.FireAt.Compare(b.FireAt) })
}

func (h *Hub) fire(timer *events.Event) {
	h.timers = slices.DeleteFunc(h.timers, func(e *events.Event) bool { return e == timer })
	if timer.FireAt.After(h.Now) {
		h.Now = timer.FireAt
	}
	h.post(Fired(timer))
	h.settle()
}
