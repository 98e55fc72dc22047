package instance

import (
	"errors"
	"slices"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

func (t *turn) takeInput(l *Letter) bool {
	t.needsFence, t.closes = true, true
	m, starts := t.machine, l.Type == events.ExecutionStarted
	switch {
	case t.isRepeat(l) && l.verdict != nil && l.verdict.Refusal != "":
		return t.refuseWith(l, *l.verdict)
	case t.marked != nil && t.marked.Inbox == l.Inbox:
		return t.refuse(l, mail.Refusal(t.marked.Kind), "%s", t.marked.Reason)
	case t.isRepeat(l) && l.verdict != nil:
		return t.accept(l, *l.verdict)
	case starts && m != nil && (m.Is(l.Run) || l.Data.Key != "" && l.Data.Key == m.Started.Key):
		return t.accept(l, accepted)
	case t.isRepeat(l) || starts && m == nil && slices.Contains(t.purgedRuns, l.Run):
		t.acknowledgeSender(l) // if it was refused, the sender heard that first
		t.consume(l)
		return true
	case starts:
		return t.takeStart(l)
	case l.Only != "" && (m == nil || !m.Is(l.Only)):
		return t.refuseUnknown(l)
	case isAdmission(l):
		return t.takeAdmission(l)
	case l.Timer == "" && l.Type.IsOutcome():
		return t.takeOutcome(l)
	case l.Type == mail.PurgeRequested:
		return t.takePurge(l)
	case (l.Run != "" || l.Optional) && (m == nil || m.Phase().Final()) || l.Run != "" && !m.Is(l.Run):
		t.consume(l) // from a parent for a child that is no more, or the other way round
		return true
	case m != nil && m.HasKey(l.Data.Key):
		return t.accept(l, mail.Verdict{Repeat: true})
	case l.Broken != nil:
		return t.refuse(l, mail.Invalid, "%v", l.Broken)
	case m == nil && l.Type == events.EventRaised && l.Reply == "" && (t.roomToPark || !l.parkedAt.IsZero()):
		t.parked = append(t.parked, l)
		return true
	case m == nil:
		return t.refuseUnknown(l)
	case l.Type == events.ExecutionRewound:
		return t.takeRewind(l)
	case m.Phase().Final():
		return t.refuse(l, mail.Finished, "instance %q has finished: %s", l.Instance, m.Phase())
	case m.Started.Name == events.GateName && l.Type != events.EventRaised:
		return t.refuse(l, mail.Invalid, "instance %q keeps a limit or a breaker, and the tasks that wait there depend on it", l.Instance)
	case l.Timer != "":
		return t.reachTimer(l)
	}
	input := l.Input()
	if err := t.secure(input); err != nil {
		return t.refuse(l, mail.Invalid, "%v", err)
	}
	if l.Type == events.UpdateRequested {
		return t.takeUpdate(l, input)
	}
	if l.Type == events.RetryOrdered {
		return t.reachRetries(l, input)
	}
	t.deliver(input)
	return t.accept(l, accepted)
}

// secure encodes a payload that came from a publisher with no codec. It refuses one that this build cannot
// decode, which would block the instance when its code got to it.
func (t *turn) secure(input *events.Event) (err error) {
	if events.IsEncoded(input.Input) {
		_, err = events.Open(t.registry.Codec(), input.Input)
	} else {
		input.Input, err = events.Seal(t.registry.Codec(), input.Input)
	}
	t.misfit = t.misfit || err != nil
	return err
}

func (t *turn) takeOutcome(l *Letter) bool {
	outcome := l.Input()
	if l.Broken != nil {
		outcome.Type, outcome.Failure = events.TaskFailed, events.NewFailure(retry.Permanent(errors.Join(durable.ErrBadPayload, l.Broken)))
		if l.Type == events.ChildCompleted {
			outcome.Type = events.ChildFailed
		}
	}
	if t.machine != nil && t.machine.Wants(outcome) && !t.isEarly(l) {
		outcome.Spared = t.spares(outcome)
		t.machine.Step(t.now, outcome)
	}
	t.consume(l)
	return true
}

// isEarly reports whether a letter is the firing of a record that its timer has been moved on from.
func (t *turn) isEarly(l *Letter) bool {
	timer, _ := t.machine.Open(l.Run, l.Data.Ref)
	return l.Type == events.TimerFired && l.At.Before(timer.FireAt)
}

// deliver hands a live instance an event, or an order to cancel, terminate, suspend or resume.
func (t *turn) deliver(input *events.Event) {
	switch {
	case t.opening == nil:
		if t.machine.Wants(input) {
			t.machine.Step(t.now, input)
		}
	case input.Type.IsInput():
		t.opening = appendNew(t.opening, input)
	case input.Type != events.ExecutionResumed:
		t.begin(append(t.opening, input))
	}
}

func appendNew(inputs []*events.Event, input *events.Event) []*events.Event {
	if input.Key != "" && slices.ContainsFunc(inputs, func(e *events.Event) bool { return e.Type == input.Type && e.Key == input.Key }) {
		return inputs
	}
	return append(inputs, input)
}

func (t *turn) takeUpdate(l *Letter, request *events.Event) bool {
	if t.opening != nil {
		return false // the next run has no handlers yet
	}
	if phase := t.machine.Phase(); phase != events.Running {
		return t.refuse(l, mail.Invalid, "instance %q is %s, so it cannot check an update", l.Instance, phase)
	}
	if err := t.machine.CheckUpdate(request.Name, request.Input); err != nil {
		t.misfit = t.misfit || isMisfit(err)
		return t.refuseWith(l, failedVerdict(err))
	}
	t.machine.Step(t.now, request)
	return t.accept(l, accepted)
}

func (t *turn) takePurge(l *Letter) bool {
	switch m := t.machine; {
	case l.Optional && (m == nil || !m.Is(l.Run)):
		t.consume(l)
		return true
	case m == nil || l.Run != "" && !m.Is(l.Run):
		return t.refuseUnknown(l)
	case !m.Phase().Final():
		return t.refuse(l, mail.Unfinished, "instance %q is %s; terminate it before purging it", l.Instance, m.Phase())
	case t.changed():
		return false // its end must be stored and reported first
	}
	// Only the tombstone may make the request a repeat, and a mark can be stored before it.
	t.purge, t.accepted, t.consumed = l, append(t.accepted, Decision{l, accepted}), append(t.consumed, l)
	return true
}

func (t *turn) takeRewind(l *Letter) bool {
	if err := t.machine.CheckRewind(); err != nil {
		return t.refuse(l, mail.Invalid, "instance %q cannot be rewound: %v", l.Instance, err)
	}
	return t.rewind(l, &events.Event{Data: events.Data{Reason: l.Data.Reason}})
}

func (t *turn) rewind(l *Letter, order *events.Event) bool {
	if t.changed() || !t.hasCode() {
		return false
	}
	rewound, err := t.machine.Rewind(t.now, order)
	if err != nil {
		t.misfit = t.misfit || isMisfit(err)
		return t.refuse(l, mail.Invalid, "instance %q cannot be rewound: %v", l.Instance, err)
	}
	t.machine.Close()
	t.replaced, t.machine = t.machine.State, rewound
	return t.accept(l, accepted)
}
