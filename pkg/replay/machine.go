// Package replay is one turn as data: past events and new inputs go in, and the events to record and the
// effects to send come out. It finds divergence, and does no I/O.
package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// DefaultMaxEvents is the length at which a run is blocked.
const DefaultMaxEvents = 200_000

// Options are what a Machine needs besides a history.
type Options struct {
	Catalog   Catalog
	MaxEvents int    // zero means DefaultMaxEvents
	Watch     *Watch // optional
}

// Machine advances one run. It replays the history only when an input needs the code.
type Machine struct {
	*State
	options Options
	journal *Journal
	program Program
	past    []*events.Event // the history, until the code has replayed it
	fresh   []*events.Event // recorded since TakeEvents
}

// New returns a machine whose first Step must begin with an ExecutionStarted.
func New(options Options) *Machine { return Resume(options, &State{}, nil) }

// Resume returns a machine for a stored run; state is the Fold of history.
func Resume(options Options, state *State, history []*events.Event) *Machine {
	journal := &Journal{limit: cmp.Or(options.MaxEvents, DefaultMaxEvents), watch: options.Watch}
	if journal.watch == nil {
		journal.watch = new(Watch)
	}
	return &Machine{State: state, options: options, journal: journal, past: history}
}

// Refuse keeps the code from running, and makes the next Step block the instance with this fault.
func (m *Machine) Refuse(fault *events.Block) { m.journal.Fail(fault) }

// Step records inputs that the run Wants, runs the code on them and records its commands. If the code
// fails, it records the inputs and why, and no command. With no input, it tries a blocked run again.
// An ExecutionTerminated, which must come last, ends the run with no code run. The machine owns the inputs afterwards.
func (m *Machine) Step(now time.Time, inputs ...*events.Event) {
	if m.Ended != nil {
		return
	}
	now = m.TurnTime(now, inputs...)
	if last := len(inputs) - 1; last >= 0 && inputs[last].Type == events.ExecutionTerminated {
		m.terminate(now, inputs[:last], inputs[last])
		return
	}
	m.step(now, m.Length+1, inputs)
}

// step is Step for a run whose code has seen everything before position unseen, unless it is blocked.
func (m *Machine) step(now time.Time, unseen int, inputs []*events.Event) {
	if m.Blocked != nil {
		unseen = m.Blocked.Unseen
	}
	for _, input := range inputs {
		m.record(now, input)
	}
	if m.Length > m.journal.limit {
		m.journal.Fail(tooLong(m.journal.limit))
	}
	held := m.catchUp(unseen)
	if !m.journal.Stopped() {
		m.advance(now, unseen, append(held, inputs...))
	}
	if m.journal.fault != nil {
		m.block(now, unseen, inputs)
	}
	if m.Ended != nil || m.journal.Stopped() {
		m.Close()
	}
}

// FireNow fires a pending timer by hand. It moves the timer to now first, so that the clock does not jump.
func (m *Machine) FireNow(now time.Time, timer *events.Event) {
	now = m.TurnTime(now)
	unseen := m.Length + 1
	m.record(now, &events.Event{Type: events.TimerMoved, Data: events.Data{Ref: timer.Position, FireAt: now}})
	m.step(now, unseen, []*events.Event{{Type: events.TimerFired, Run: timer.Run, Data: events.Data{Ref: timer.Position}}})
}

// TurnTime is the latest of the wall clock, the previous turn's time and the fire times that inputs deliver.
func (s *State) TurnTime(wall time.Time, inputs ...*events.Event) time.Time {
	now := later(wall, s.Clock)
	for _, input := range inputs {
		if timer, _ := s.Open(input.Run, input.Ref); timer != nil && input.Type == events.TimerFired {
			now = later(now, timer.FireAt)
		}
	}
	return now.UTC().Round(0)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Footprint estimates the bytes that the machine holds. Of a history that it has replayed, only payloads can
// still be held, by the code.
func (m *Machine) Footprint() int {
	const perEvent = 600
	return m.payloads + perEvent*(len(m.past)+len(m.open))
}

// TakeEvents returns what was recorded since the last call: the turn to store.
func (m *Machine) TakeEvents() []*events.Event {
	fresh := m.fresh
	m.fresh = nil
	return fresh
}

// Close frees the code. After it, the machine only answers questions about its State.
func (m *Machine) Close() {
	if m.program != nil {
		m.program.Close()
	}
	m.program, m.past = nil, nil
}

func (m *Machine) record(now time.Time, e *events.Event) {
	if m.Started != nil {
		e.Instance, e.Run = m.Started.Instance, m.Started.Run
	}
	e.Position, e.Time = m.Length+1, now
	m.apply(e)
	m.fresh = append(m.fresh, e)
}

func (m *Machine) terminate(now time.Time, unseen []*events.Event, e *events.Event) {
	for _, input := range unseen {
		m.record(now, input)
	}
	m.keepUnread(unseen)
	message := "terminated"
	if e.Reason != "" {
		message += ": " + e.Reason
	}
	e.Unread = m.Events.Unread
	e.Failure = &events.Failure{Message: message, Chain: []events.Link{{Kind: TerminatedKind}}, Permanent: true}
	m.record(now, e)
	m.Close()
}

// TerminatedKind is the kind of the failure of a terminated instance.
const TerminatedKind = "durajet.terminated"

// delivery is an input and what the clock showed when the code first saw it.
type delivery struct {
	input *events.Event
	at    time.Time
}

// catchUp starts the code if it is not running, and replays what it had seen. It returns the stored
// inputs that it had not.
func (m *Machine) catchUp(unseen int) (held []*events.Event) {
	j := m.journal
	if m.program != nil || j.Stopped() {
		return nil
	}
	j.instance, j.run = m.Started.Instance, m.Started.Run
	if m.program = m.options.Catalog.Program(m.Started.Name, j); m.program == nil {
		j.Fail(&events.Block{Reason: fmt.Sprintf("orchestration %q is unknown to this build", m.Started.Name)})
		return nil
	}
	seen, rest := m.past[:unseen-1], m.past[unseen-1:]
	m.past = nil
	j.replaying = true
	for len(seen) > 0 && !j.Stopped() {
		seen = m.replayStep(seen)
	}
	j.replaying = false
	return slices.DeleteFunc(slices.Clone(rest), func(e *events.Event) bool { return !e.Type.IsInput() })
}

// replayStep replays the leading inputs of history and the commands after them, and returns the rest.
func (m *Machine) replayStep(history []*events.Event) []*events.Event {
	var inputs []delivery
	j, i := m.journal, 0
	for ; i < len(history) && !history[i].Type.IsCommand(); i++ {
		switch e := history[i]; {
		case e.Type.IsInput():
			inputs = append(inputs, delivery{e, e.Time})
		case e.Type == events.ExecutionUnblocked:
			for k := len(inputs) - 1; k >= 0 && inputs[k].input.Position >= e.Unseen; k-- {
				inputs[k].at = e.Time
			}
		}
	}
	first := i
	for i < len(history) && history[i].Type.IsCommand() {
		i++
	}
	j.recorded, j.next = history[first:i], history[0].Position+first
	m.run(inputs)
	if missing := j.Peek(); missing != nil {
		j.diverge(missing.Position, missing, nil)
	}
	return history[i:]
}

// advance runs the code on inputs that it has never seen.
func (m *Machine) advance(now time.Time, unseen int, inputs []*events.Event) {
	j := m.journal
	j.next = m.Length + 1
	if m.Blocked != nil {
		j.next++ // the ExecutionUnblocked
	}
	deliveries := make([]delivery, len(inputs))
	for i, input := range inputs {
		deliveries[i] = delivery{input, now}
	}
	m.run(deliveries)
	commands := j.issued
	j.issued = nil
	if j.Stopped() {
		return
	}
	if m.Blocked != nil {
		m.record(now, &events.Event{Type: events.ExecutionUnblocked, Data: events.Data{Unseen: unseen}})
	}
	for _, command := range commands {
		m.record(now, command)
	}
	m.Events = m.program.Queues()
}

func (m *Machine) run(inputs []delivery) {
	for _, d := range inputs {
		if m.journal.Stopped() {
			return
		}
		m.journal.now = d.at
		m.journal.watch.progress.Add(1)
		m.program.Deliver(d.input)
	}
	if !m.journal.Stopped() {
		m.program.Settle()
	}
}

func (m *Machine) block(now time.Time, unseen int, inputs []*events.Event) {
	m.keepUnread(inputs)
	if fault := m.journal.fault; m.Blocked == nil || m.Blocked.Block.String() != fault.String() {
		m.record(now, &events.Event{Type: events.ExecutionBlocked, Data: events.Data{Block: fault, Unseen: unseen}})
	}
}

// keepUnread counts the events among inputs that the code does not get to see.
func (m *Machine) keepUnread(inputs []*events.Event) {
	m.Events = EventQueues{Unread: maps.Clone(m.Events.Unread)}
	for _, input := range inputs {
		if input.Type == events.EventRaised {
			m.Events.CountUnread(strings.ToLower(input.Name), 1)
		}
	}
}

// MaxQueueNames bounds the names in EventQueues, which must fit a message header.
const MaxQueueNames = 100

// CountUnread adds to the unread events of a name. Past MaxQueueNames, new names are counted under "*".
func (q *EventQueues) CountUnread(name string, count int) {
	if q.Unread == nil {
		q.Unread = map[string]int{}
	}
	if q.Unread[name] == 0 && len(q.Unread) >= MaxQueueNames {
		name = "*"
	}
	q.Unread[name] += count
}
