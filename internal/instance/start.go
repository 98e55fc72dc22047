package instance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

func (t *turn) takeStart(l *Letter) bool {
	if err := checkReserved(l); err != nil {
		return t.refuse(l, mail.Invalid, "%v", err)
	}
	m := t.machine
	again := m != nil && isRetryOf(l.Data.Parent, m.Parent)
	switch {
	case again && l.Data.Parent.Detached: // its parent was rewound before it heard that the start was accepted
		return t.accept(l, accepted)
	case again && l.Data.Rewound && m.Phase() == events.Completed:
		if t.changed() {
			return false
		}
		t.replies = append(t.replies, mail.Of(replay.ChildOutcome(l.Data.Parent, m.Ended.Output, nil)))
		return t.accept(l, accepted)
	case again && l.Data.Rewound && m.CheckRewind() == nil:
		return t.rewind(l, &events.Event{Data: events.Data{Reason: "its parent was rewound", Parent: l.Data.Parent}})
	case again && l.Data.Rewound && !m.Phase().Final():
		return t.refuse(l, mail.Exists, "child %q is still %s; rewind its parent again once it has ended", l.Instance, m.Phase())
	case m != nil && !m.Phase().Final() && l.Event != "":
		return t.join(l)
	case m != nil && l.Event != "" && m.HasKey(l.Data.Key):
		return t.accept(l, mail.Verdict{Joined: m.FirstRun()})
	case m != nil && !slices.Contains(l.Reuse, m.Phase()) && (!again || !m.Phase().Final()):
		return t.refuse(l, mail.Exists, "instance %q exists", l.Instance)
	case t.changed():
		return false // the run that it replaces must be stored and reported first
	}
	inputs, err := t.unpack(l)
	if started := inputs[0]; err == nil && !t.unchecked {
		err = t.registry.CheckInput(started.Name, started.Version, started.Input)
		t.misfit = t.misfit || err != nil
	}
	if err != nil {
		return t.refuse(l, mail.Invalid, "%v", err)
	}
	if m != nil {
		inputs[0].Heard = m.Heard()
	}
	// Events that came early go in the first turn: after it, the mark would take them for repeats.
	parked, own := t.parked, inputs[1:]
	inputs, t.parked = inputs[:1:1], nil
	for _, early := range parked {
		// An earlier owner may have refused it, which no turn records; so this one must decide as that one did.
		if early.At.Add(parkFor).Before(l.At) {
			t.refuseUnknown(early)
			continue
		}
		event := early.Input()
		if err := t.secure(event); err != nil {
			t.refuse(early, mail.Invalid, "%v", err)
			continue
		}
		inputs = appendNew(inputs, event)
		t.accept(early, accepted)
	}
	t.starts = true
	t.begin(append(inputs, own...))
	return t.accept(l, accepted)
}

// join delivers the event of a start that finds its instance running.
func (t *turn) join(l *Letter) bool {
	if !t.machine.HasKey(l.Data.Key) {
		inputs, err := t.unpack(l)
		if err != nil {
			return t.refuse(l, mail.Invalid, "%v", err)
		}
		t.deliver(inputs[1])
	}
	return t.accept(l, mail.Verdict{Joined: t.machine.FirstRun()})
}

// unpack returns a start's ExecutionStarted, and then its event if it has one.
func (t *turn) unpack(l *Letter) ([]*events.Event, error) {
	started := l.Input()
	started.Version, started.Rewound = cmp.Or(started.Version, t.registry.Newest(started.Name)), false
	inputs := []*events.Event{started}
	if l.Broken != nil {
		return inputs, l.Broken
	}
	if l.Event != "" {
		var pair mail.Pair
		if len(started.Input) > 0 {
			if err := json.Unmarshal(started.Input, &pair, codec.Options, json.RejectUnknownMembers(true)); err != nil {
				return inputs, fmt.Errorf(`the body of a start with an event must be {"input": …, "data": …}: %w`, err)
			}
		}
		started.Input = pair.Input
		inputs = append(inputs, &events.Event{Type: events.EventRaised, Data: events.Data{Name: l.Event, Input: pair.Data, Key: started.Key}})
	}
	if events.IsReserved(started.Name) {
		started.Input = nil // its input is its memory, and it starts with none
	}
	for _, input := range inputs {
		if err := t.secure(input); err != nil {
			return inputs, err
		}
	}
	return inputs, nil
}

// isRetryOf reports whether a child is a later attempt of the call that started an earlier one.
func isRetryOf(later, earlier *events.Parent) bool {
	return later != nil && earlier != nil && later.Run == earlier.Run && later.Position > earlier.Position &&
		later.Call == cmp.Or(earlier.Call, earlier.Position)
}
