package orchestrator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// maxRuns bounds how often one turn continues as new.
const maxRuns = 256

// turn decides what becomes of an instance's letters. It does no I/O and changes no letter, so a turn
// whose code never returns can be left behind.
type turn struct {
	registry   *durable.Registry
	options    replay.Options
	now        time.Time
	stuck      *events.Block // if set, no code is run
	roomToPark bool

	machine      *replay.Machine
	mark         uint64 // see history.Turn.Inbox
	storedLength int
	newRun       bool          // the turn replaces the stored run
	replaced     *replay.State // that run
	runs         int
	opening      []*events.Event // the first inputs of a new run, while they are gathered

	consumed   []*letter // to acknowledge
	accepted   []*letter // whose senders are told so
	refused    []refusal
	parked     []*letter
	rest       []*letter // for the next turn
	needsFence bool      // something is answered or dropped, which a stale history must not decide
	closes     bool      // a letter is acknowledged for good, so nothing may be left unsent
	woken      bool
	holdIsUp   bool
}

type refusal struct {
	*letter
	mail.Verdict
}

// failure is a refused start as its parent sees it.
func (r refusal) failure() *events.Failure {
	kind := durable.ErrBadPayload
	if r.Refusal == mail.Exists {
		kind = durable.ErrExists
	}
	failure := events.NewFailure(kind)
	failure.Message, failure.Permanent = events.Clip(r.Verdict.Reason, 1<<10), true
	return failure
}

// changed reports whether there is a turn to store.
func (t *turn) changed() bool {
	return t.newRun || t.opening != nil || t.machine != nil && t.machine.Length > t.storedLength
}

func (t *turn) run(letters []*letter) {
	if t.machine != nil {
		t.storedLength = t.machine.Length
		t.refuseCode()
		if t.machine.Continuing() {
			t.opening = t.machine.NextRun()
		}
	}
	for len(letters) > 0 && (t.opening != nil || t.machine == nil || !t.machine.Continuing()) {
		if l := letters[0]; !t.fireEarlierTimer(l) {
			if !t.take(l) {
				break
			}
			letters = letters[1:]
		}
		t.continueAsNew()
	}
	if t.opening != nil {
		t.begin(t.opening)
		t.continueAsNew()
	}
	t.rest = letters
}

func (t *turn) refuseCode() {
	if t.stuck != nil {
		t.machine.Refuse(t.stuck)
	}
}

// begin replaces the run with a new one.
func (t *turn) begin(inputs []*events.Event) {
	if !t.newRun && t.machine != nil {
		t.replaced = t.machine.State
	}
	t.machine, t.newRun, t.opening = replay.New(t.options), true, nil
	t.runs++
	t.refuseCode()
	t.machine.Step(t.now, inputs...)
}

// continueAsNew goes straight on to the next run if the old one has nothing left to send. Otherwise this
// turn stores the old run's end, and the next turn replaces it once its effects are sent.
func (t *turn) continueAsNew() {
	for t.opening == nil && t.machine != nil && t.machine.Continuing() && !t.machine.HasEffects() && t.runs < maxRuns {
		t.begin(t.machine.NextRun())
	}
}

// fireEarlierTimer fires a timer that was due before l was stored or due, so that after an outage races go
// as they would have gone without it. Whatever was stored before l came through the router before l did.
func (t *turn) fireEarlierTimer(l *letter) bool {
	if t.machine == nil || t.newRun || l.Message == nil || l.Intake == 0 && l.Type != events.TimerFired || t.isRepeat(l) {
		return false
	}
	next := t.machine.NextTimer()
	if next == nil || next.Position > t.storedLength || next.FireAt.After(l.at) || next.FireAt.After(t.now) || l.Type == events.ExecutionTerminated {
		return false
	}
	t.machine.Step(t.now, &events.Event{Type: events.TimerFired, Run: next.Run, Data: events.Data{Ref: next.Position}})
	return true
}

// take deals with one letter, or reports that it must wait for the next turn.
func (t *turn) take(l *letter) bool {
	switch l.kind {
	case inputLetter:
		return t.takeInput(l)
	case claimLetter:
		open, _ := t.open(l.claim)
		t.needsFence = t.needsFence || open == nil || !l.claim.Running
		t.closes = t.closes || open == nil
	case wakeLetter:
		if t.woken, t.needsFence, t.closes = true, true, true; t.opening == nil && t.machine != nil && t.machine.Blocked != nil {
			t.machine.Step(t.now)
		}
	case holdLetter:
		t.holdIsUp = true
	case expiryLetter:
		for len(t.parked) > 0 && !t.parked[0].parkedAt.IsZero() && !t.parked[0].parkedAt.After(l.at) {
			t.refuse(t.parked[0], mail.Unknown, "instance %q does not exist", t.parked[0].Instance)
			t.parked = t.parked[1:]
		}
	}
	t.consumed = append(t.consumed, l)
	return true
}

func (t *turn) open(c *claim) (*events.Event, bool) {
	if t.machine == nil {
		return nil, false
	}
	return t.machine.Open(c.run, c.position)
}

func (t *turn) isRepeat(l *letter) bool {
	return l.inbox != 0 && l.inbox <= t.mark
}

func (t *turn) takeInput(l *letter) bool {
	t.needsFence, t.closes = true, true
	m := t.machine
	switch {
	case l.Type == events.ExecutionStarted && m != nil && (m.FirstRun() == l.Run || l.Data.Key != "" && l.Data.Key == m.Started.Key):
		t.accept(l)
	case t.isRepeat(l) && l.admitted:
		t.accept(l)
	case t.isRepeat(l):
		t.consume(l)
	case l.Type == events.ExecutionStarted:
		return t.takeStart(l)
	case l.Type.IsOutcome():
		if outcome := l.Event(); m != nil && m.Wants(outcome) {
			m.Step(t.now, outcome)
		}
		t.consume(l)
	case l.Type == events.TimerMoved && m != nil:
		return t.fireByHand(l)
	case l.Type != events.TimerMoved && l.Run != "" && (m == nil || m.FirstRun() != l.Run || m.Phase().Final()):
		t.consume(l) // from a parent, for a child that is no more
	case m == nil && l.Type == events.EventRaised && l.Reply == "" && (t.roomToPark || !l.parkedAt.IsZero()):
		t.parked = append(t.parked, l)
	case m == nil:
		return t.refuse(l, mail.Unknown, "instance %q does not exist", l.Instance)
	case m.HasKey(l.Data.Key):
		t.accept(l)
	case m.Phase().Final():
		return t.refuse(l, mail.Finished, "instance %q has finished: %s", l.Instance, m.Phase())
	default:
		t.deliver(l)
	}
	return true
}

func (t *turn) fireByHand(l *letter) bool {
	timer, _ := t.machine.Open(cmp.Or(l.Run, t.machine.Started.Run), l.Data.Ref)
	if timer == nil || timer.Type != events.TimerCreated {
		return t.refuse(l, mail.Invalid, "instance %q has no pending timer %d", l.Instance, l.Data.Ref)
	}
	t.machine.FireNow(t.now, timer)
	t.accept(l)
	return true
}

// deliver hands a live instance an event, a cancel or a terminate.
func (t *turn) deliver(l *letter) {
	switch input := l.Event(); {
	case t.opening == nil:
		if t.machine.Wants(input) {
			t.machine.Step(t.now, input)
		}
	case input.Type == events.ExecutionTerminated:
		t.begin(append(t.opening, input))
	default:
		t.opening = appendNew(t.opening, input)
	}
	t.accept(l)
}

func appendNew(inputs []*events.Event, input *events.Event) []*events.Event {
	if input.Key != "" && slices.ContainsFunc(inputs, func(e *events.Event) bool { return e.Type == input.Type && e.Key == input.Key }) {
		return inputs
	}
	return append(inputs, input)
}

func (t *turn) takeStart(l *letter) bool {
	if m := t.machine; m != nil && (!m.Phase().Final() || !l.Reuse && !isRetryOf(l.Data.Parent, m.Started.Parent)) {
		return t.refuse(l, mail.Exists, "instance %q exists", l.Instance)
	}
	if t.changed() {
		return false // the run that it replaces must be stored and reported first
	}
	if t.stuck == nil {
		if err := t.registry.CheckInput(l.Data.Name, l.Data.Input); err != nil {
			return t.refuse(l, mail.Invalid, "%v", err)
		}
	}
	// Events that came early go in the first turn: after it, the mark would take them for repeats.
	inputs := []*events.Event{l.Event()}
	for _, early := range t.parked {
		inputs = appendNew(inputs, early.Event())
	}
	t.consumed = append(t.consumed, t.parked...)
	t.parked = nil
	t.begin(inputs)
	t.accept(l)
	return true
}

// isRetryOf reports whether a child is a later attempt of the call that started an earlier one.
func isRetryOf(later, earlier *events.Parent) bool {
	return later != nil && earlier != nil && later.Run == earlier.Run && later.Position > earlier.Position &&
		(later.Call == earlier.Position || later.Call != 0 && later.Call == earlier.Call)
}

func (t *turn) consume(l *letter) {
	t.consumed = append(t.consumed, l)
	if t.machine != nil { // with no instance, earlier events may be parked, and must not look like repeats
		t.mark = max(t.mark, l.inbox)
	}
}

func (t *turn) accept(l *letter) {
	t.accepted = append(t.accepted, l)
	t.consume(l)
}

// refuse turns a letter down, unless that would rest on events that are not stored yet.
func (t *turn) refuse(l *letter, why mail.Refusal, format string, args ...any) bool {
	if t.newRun || t.machine != nil && t.machine.Length > t.storedLength {
		return false
	}
	t.refused = append(t.refused, refusal{l, mail.Verdict{Refusal: why, Reason: fmt.Sprintf(format, args...)}})
	t.consume(l)
	return true
}
