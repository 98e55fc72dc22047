package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// delivery is an input and what the clock showed when the code first saw it.
type delivery struct {
	input *events.Event
	at    time.Time
}

// catchUp starts the code if it is not running, and replays what it had seen.
func (m *Machine) catchUp() {
	j, started := m.journal, m.Started
	if m.program != nil || j.Stopped() {
		return
	}
	j.instance, j.run = started.Instance, started.Run
	if m.program = m.options.Catalog.Program(started.Name, started.Version, j); m.program == nil {
		what := fmt.Sprintf("orchestration %q", started.Name)
		if started.Version > 0 {
			what = fmt.Sprintf("version %d of %s", started.Version, what)
		}
		j.Fail(&events.Block{Reason: what + " is unknown to this build"})
		return
	}
	seen := m.past
	m.past, j.replaying = nil, true
	for len(seen) > 0 && !j.Stopped() {
		seen = m.replayStep(seen)
	}
	m.program.TakeStatus() // it is recorded
	j.replaying = false
}

// replayStep replays the leading inputs of history and the commands after them, and returns the rest.
func (m *Machine) replayStep(history []*events.Event) []*events.Event {
	var inputs []delivery
	j, i := m.journal, 0
	for ; i < len(history) && !history[i].Type.IsCommand(); i++ {
		switch e := history[i]; {
		case e.Type.IsInput():
			inputs = append(inputs, delivery{e, e.Time})
		case e.Type == events.ExecutionUnblocked || e.Type == events.ExecutionResumed || e.Type == events.ExecutionRewound:
			for k := len(inputs) - 1; k >= 0 && inputs[k].input.Position >= e.Unseen; k-- {
				inputs[k].at = e.Time
			}
		}
	}
	first := i
	for i < len(history) && history[i].Type.IsCommand() {
		i++
	}
	if j.recorded, j.next = history[first:i], history[i-1].Position+1; i > first {
		j.next = history[first].Position
	}
	m.run(inputs)
	if missing := j.Peek(); missing != nil {
		j.diverge(missing.Position, missing, nil)
	}
	return history[i:]
}

// advance runs the code on the inputs that it has never seen, and records what it does.
func (m *Machine) advance(now time.Time) {
	j, unseen := m.journal, m.firstUnseen()
	j.next = m.Length + 1
	if m.Blocked != nil {
		j.next++ // the ExecutionUnblocked
	}
	deliveries := make([]delivery, len(m.held))
	for i, input := range m.held {
		deliveries[i] = delivery{input, now}
	}
	m.run(deliveries)
	commands := j.issued
	j.issued = nil
	if j.Stopped() {
		return
	}
	clear(m.held)
	m.held, m.uncounted = m.held[:0], 0
	if m.Blocked != nil {
		m.record(now, &events.Event{Type: events.ExecutionUnblocked, Data: events.Data{Unseen: unseen}})
	}
	for _, command := range commands {
		m.record(now, command)
	}
	if status := m.program.TakeStatus(); status != nil {
		m.record(now, &events.Event{Type: events.CustomStatusSet, Data: events.Data{CustomStatus: status}})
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

// ErrMisfit is the error of a question to code that does not fit its history.
var ErrMisfit = errors.New("the instance's code cannot run")

// HasCode reports whether the machine can still run code. If not, Query and Rewind need one that is freshly resumed.
func (m *Machine) HasCode() bool { return !m.closed }

// Replay runs the code over what it had seen, recording nothing, and returns why it cannot go on, or nil.
func (m *Machine) Replay() *events.Block {
	m.catchUp()
	return m.journal.fault
}

// Queues says what the code waits for and has not read, after a Replay that went well.
func (m *Machine) Queues() EventQueues { return m.program.Queues() }

// Query asks the code a question. It records nothing, and works on a run that has ended.
func (m *Machine) Query(name string, input json.RawMessage) (json.RawMessage, error) {
	if fault := m.Replay(); fault != nil {
		return nil, fmt.Errorf("%w: %s", ErrMisfit, fault)
	}
	return m.program.Query(name, input)
}

// CheckResult says why the call that waits on a position cannot take a result. It records nothing.
func (m *Machine) CheckResult(position int, result json.RawMessage) error {
	if fault := m.Replay(); fault != nil {
		return fmt.Errorf("%w: %s", ErrMisfit, fault)
	}
	return m.program.CheckResult(position, result)
}

// CheckUpdate says why the code of a running instance would not take an update. It records nothing.
func (m *Machine) CheckUpdate(name string, input json.RawMessage) error {
	if fault := m.Replay(); fault != nil {
		return fmt.Errorf("%w: %s", ErrMisfit, fault)
	}
	return m.program.CheckUpdate(name, input)
}
