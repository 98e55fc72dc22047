package replay

import (
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

func (s *State) addTimer(timer *events.Event) {
	at := sort.Search(len(s.timers), func(i int) bool { return s.timers[i].FireAt.After(timer.FireAt) })
	s.timers = slices.Insert(s.timers, at, timer)
}

// moveTimer replaces a timer with a copy that has the new time, and whose Cause is the move.
func (s *State) moveTimer(move *events.Event) {
	c := s.open[move.Ref]
	if c == nil || c.Type != events.TimerCreated {
		return
	}
	moved := *c.Event
	moved.FireAt, moved.Time, moved.Cause = move.FireAt, move.Time, move.Position
	s.outbox = append(s.outbox, Effect{Action: ClearTimer, Subject: c.Event, Cause: move.Position}, Effect{Action: SetTimer, Subject: &moved, Cause: move.Position})
	s.change(c, func() { c.Event = &moved })
	s.addTimer(&moved)
}

// isPending reports whether a timer is open, and has not been moved since.
func (s *State) isPending(timer *events.Event) bool {
	c := s.open[timer.Position]
	return c != nil && c.Event == timer
}

// NextTimer returns the pending timer that is due first, or nil.
func (s *State) NextTimer() *events.Event {
	for len(s.timers) > 0 && !s.isPending(s.timers[0]) {
		s.timers = s.timers[1:]
	}
	if len(s.timers) == 0 || s.Ended != nil {
		return nil
	}
	return s.timers[0]
}

// Timers lists the pending timers, the earliest first.
func (s *State) Timers() (pending []*events.Event) {
	for _, timer := range s.timers {
		if s.Ended == nil && s.isPending(timer) {
			pending = append(pending, timer)
		}
	}
	return pending
}

// RecordID names a timer's record. Each move makes a new one, so that removing the old cannot remove it.
func RecordID(timer *events.Event) string {
	if timer.Cause == 0 {
		return timer.ID()
	}
	return timer.ID() + "." + strconv.Itoa(timer.Cause)
}

// TimerOfRecord returns the run and the position of a record's timer. A malformed id matches no timer.
func TimerOfRecord(id string) (run string, position int) {
	if strings.Count(id, ".") == 2 {
		id = id[:strings.LastIndexByte(id, '.')]
	}
	run, position, _ = events.ParseID(id)
	return run, position
}

// MoveTimer gives a pending timer another time. The code is not told.
func (m *Machine) MoveTimer(now time.Time, timer *events.Event, to time.Time) {
	m.record(m.TurnTime(now), &events.Event{Type: events.TimerMoved, Data: events.Data{Ref: timer.Position, FireAt: to.UTC()}})
}

// FireNow fires a pending timer by hand. It moves the timer to now first, so that the clock does not jump.
func (m *Machine) FireNow(now time.Time, timer *events.Event) {
	now = m.TurnTime(now)
	m.MoveTimer(now, timer, now)
	m.Step(now, &events.Event{Type: events.TimerFired, Run: timer.Run, Data: events.Data{Ref: timer.Position}})
}
