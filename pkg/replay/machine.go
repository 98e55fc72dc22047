// Package replay is one turn as data: past events and new inputs go in, and the events to record and the
// effects to send come out. It finds divergence, and does no I/O.
package replay

import (
	"cmp"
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
	// Repeated, if set, sees each command that the code repeats on replay, and the record that counts in its place.
	Repeated func(recorded *events.Event, issued events.Data)
}

// Machine advances one run. It replays the history only when an input needs the code.
type Machine struct {
	*State
	options Options
	journal *Journal
	program Program
	past    []*events.Event // what the code had seen, until it has replayed that
	held    []*events.Event // inputs that are recorded, and that the code has not seen
	whole   []*events.Event // the history of a failed run as it is stored, for Rewind
	fresh   []*events.Event // recorded since TakeEvents
	// uncounted is how many of the last held inputs the event queues do not show yet.
	uncounted int
	closed    bool
}

// New returns a machine whose first Step must begin with an ExecutionStarted.
func New(options Options) *Machine { return Resume(options, &State{}, nil) }

// Resume returns a machine for a stored run; state is the Fold of history.
func Resume(options Options, state *State, history []*events.Event) *Machine {
	journal := &Journal{limit: cmp.Or(options.MaxEvents, DefaultMaxEvents), watch: options.Watch, repeated: options.Repeated, state: state}
	if journal.watch == nil {
		journal.watch = new(Watch)
	}
	m := &Machine{State: state, options: options, journal: journal, past: standing(history)}
	if state.unseen > 0 {
		at := indexOf(m.past, state.unseen)
		m.past, m.held = m.past[:at], slices.DeleteFunc(slices.Clone(m.past[at:]), func(e *events.Event) bool { return !e.Type.IsInput() })
	}
	if state.Phase() == events.Failed {
		m.whole = history
	}
	return m
}

// Refuse keeps the code from running, and makes the next Step block the instance with this fault.
func (m *Machine) Refuse(fault *events.Block) { m.journal.Fail(fault) }

// Step records inputs that the run Wants, runs the code on them and records its commands. If the code
// fails, it records the inputs and why, and no command. With no input, it tries a blocked run again.
// The last input may be an order: to terminate, suspend or resume. The machine owns the inputs afterwards.
func (m *Machine) Step(now time.Time, inputs ...*events.Event) {
	if m.Ended != nil {
		return
	}
	now = m.TurnTime(now, inputs...)
	for _, input := range inputs {
		if !input.Type.IsInput() {
			m.obey(now, input)
			continue
		}
		m.hold(now, input)
	}
	if m.Ended == nil && m.Suspended == nil {
		m.proceed(now)
	}
	if m.Suspended != nil || m.Blocked != nil {
		m.keepUnread()
	}
	if m.Ended != nil || m.journal.Stopped() {
		m.Close()
	}
}

func (m *Machine) hold(now time.Time, input *events.Event) {
	m.record(now, input)
	m.held, m.uncounted = append(m.held, input), m.uncounted+1
}

// firstUnseen is the position from which the code has seen no input.
func (m *Machine) firstUnseen() int {
	if len(m.held) > 0 {
		return m.held[0].Position
	}
	return m.Length + 1
}

func (m *Machine) obey(now time.Time, order *events.Event) {
	order.Unseen = m.firstUnseen()
	if order.Type == events.ExecutionTerminated {
		message := "terminated"
		if order.Reason != "" {
			message += ": " + order.Reason
		}
		m.keepUnread()
		order.Unread = m.Events.Unread
		order.Failure = &events.Failure{Message: message, Chain: []events.Link{{Kind: TerminatedKind}}, Permanent: true}
	}
	m.record(now, order)
}

// TerminatedKind is the kind of the failure of a terminated instance.
const TerminatedKind = "durajet.terminated"

// proceed runs the code on the held inputs, and on the outcomes that a rewind has kept for its commands.
func (m *Machine) proceed(now time.Time) {
	for {
		if m.Length > m.journal.limit {
			m.journal.Fail(tooLong(m.journal.limit))
		}
		if m.catchUp(); !m.journal.Stopped() {
			m.advance(now)
		}
		if m.journal.Stopped() {
			m.block(now)
			return
		}
		kept := m.keptOutcomes()
		if len(kept) == 0 {
			return
		}
		for _, outcome := range kept {
			m.hold(now, outcome)
		}
	}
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
	return m.payloads + perEvent*(len(m.past)+len(m.held)+len(m.open))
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
	m.program, m.past, m.whole, m.closed = nil, nil, nil, true
}

func (m *Machine) record(now time.Time, e *events.Event) {
	if m.Started != nil {
		e.Instance, e.Run = m.Started.Instance, m.Started.Run
	}
	e.Position, e.Time = m.Length+1, now
	m.apply(e)
	m.fresh = append(m.fresh, e)
}

func (m *Machine) block(now time.Time) {
	if fault := m.journal.fault; fault != nil && (m.Blocked == nil || m.Blocked.Block.String() != fault.String()) {
		m.record(now, &events.Event{Type: events.ExecutionBlocked, Data: events.Data{Block: fault, Unseen: m.firstUnseen()}})
	}
}

// keepUnread counts the events among the inputs that the code does not get to see.
func (m *Machine) keepUnread() {
	m.Events = EventQueues{Unread: maps.Clone(m.Events.Unread)}
	for _, input := range m.held[len(m.held)-m.uncounted:] {
		if input.Type == events.EventRaised {
			m.Events.CountUnread(strings.ToLower(input.Name), 1)
		}
	}
	m.uncounted = 0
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
