package durabletest

import (
	"slices"
	"sort"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// Now is the time on the hub's clock.
func (h *Hub) Now() time.Time { return h.now }

// Elapsed is how far the clock has moved from Config.Epoch.
func (h *Hub) Elapsed() time.Duration { return h.now.Sub(h.Epoch) }

// Advance moves the clock on, and fires each timer on the way at its own time.
func (h *Hub) Advance(d time.Duration) {
	h.t.Helper()
	if d < 0 {
		h.fatalf("Advance(%v): only Jump moves the clock back", d)
	}
	end := h.now.Add(d)
	h.runUntil(func() bool {
		next := h.alarms.next()
		return next == nil || next.at.After(end)
	})
	h.now = end
}

// Jump moves the clock at one stroke, as an outage does: timers that fall due meanwhile fire late.
// A negative d is a server whose clock runs behind.
func (h *Hub) Jump(d time.Duration) {
	h.t.Helper()
	h.now = h.now.Add(d)
	h.settle()
}

// Timers is how many timers and back-offs are pending, in all instances.
func (h *Hub) Timers() (count int) {
	for key := range h.alarms.byKey {
		if timer, is := key.(timerKey); is && !events.IsReserved(timer.instance) {
			count++
		}
	}
	return count
}

type timerKey struct{ instance, record string }

func keyOf(timer *events.Event) timerKey { return timerKey{timer.Instance, replay.RecordID(timer)} }

func (h *Hub) setTimer(timer *events.Event) {
	h.alarms.set(keyOf(timer), timer.FireAt, func() {
		fired := &mail.Message{Type: events.TimerFired, Instance: timer.Instance, Run: timer.Run, Data: events.Data{Ref: timer.Position}}
		h.post(timer.Instance, &instance.Letter{Message: fired, At: timer.FireAt})
	})
}

// alarms is what is to happen later, by time and then in the order of setting.
type alarms struct {
	queue []*alarm // cleared ones leave when they reach the front
	byKey map[any]*alarm
}

type alarm struct {
	key  any
	at   time.Time
	ring func()
}

func (a *alarms) set(key any, at time.Time, ring func()) {
	if a.byKey == nil {
		a.byKey = map[any]*alarm{}
	}
	if old := a.byKey[key]; old == nil || !old.at.Equal(at) {
		a.byKey[key] = &alarm{key, at, ring}
		a.queue = slices.Insert(a.queue, sort.Search(len(a.queue), func(i int) bool { return a.queue[i].at.After(at) }), a.byKey[key])
	}
}

func (a *alarms) clear(key any) { delete(a.byKey, key) }

func (a *alarms) next() *alarm {
	for ; len(a.queue) > 0; a.queue = a.queue[1:] {
		if first := a.queue[0]; a.byKey[first.key] == first {
			return first
		}
	}
	return nil
}
