package instance

import (
	"context"
	"strconv"
	"time"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// staleAfter is how long a task with a rate can wait for a worker and still count as on time. After that it
// goes back to its gate, or a backlog would reach the dependency all at once.
const staleAfter = time.Second

func gateOf(task *events.Event) string { return events.GateID(task.Name, task.Gate.Key) }

// holdDoubtful holds the turn's new tasks whose breakers are not known to be closed.
func (t *turn) holdDoubtful() {
	for _, task := range t.machine.Unsent() {
		if !t.gates.Passes(t.now, gateOf(task)) {
			t.machine.Hold(t.now, task)
		}
	}
}

// divert sends a queued task back to its gate, if things have changed since it was let through.
func (t *turn) divert(c *Claim) {
	task, cancelled := c.open(t.machine)
	// Any other claim may be for a task that is running elsewhere.
	if task == nil || task.Gate == nil || task.Local || cancelled || c.Running || c.Redelivered || c.Resent {
		return
	}
	holds, suspected := t.gates.Holds(gateOf(task))
	asked, admitted := t.machine.Passed(task)
	// A suspicion sends a task back once, to ask behind the failures. A worker's clock alone could make every task stale.
	barred := (holds || asked.Before(suspected)) && !t.machine.IsProbe(task)
	stale := task.Gate.PerSecond > 0 && c.AgeMillis > staleAfter.Milliseconds() && t.now.Sub(admitted) > staleAfter
	if barred || stale {
		t.machine.Hold(t.now, task)
	}
}

// spares reports whether an outcome is a failure that costs no attempt.
func (t *turn) spares(outcome *events.Event) bool {
	task, _ := t.machine.Open(outcome.Run, outcome.Ref)
	if task.Gate == nil || task.Gate.Breaker == nil || healthOf(outcome) != gate.Ill {
		return false
	}
	holds, _ := t.gates.Holds(gateOf(task))
	return holds || t.machine.IsProbe(task)
}

func healthOf(outcome *events.Event) gate.Health {
	if outcome.Rewound {
		return ""
	}
	return gate.HealthOf(outcome.Failure)
}

func isAdmission(l *Letter) bool {
	return l.Type == events.EventRaised && l.From != nil && l.Data.Name == gate.Admit.Name()
}

func (t *turn) takeAdmission(l *Letter) bool {
	admission, err := readAdmission(t.registry, l)
	if err != nil { // its gate has a key that this build lacks
		t.misfit = true
		return t.refuse(l, mail.Invalid, "%v", err)
	}
	var task *events.Event
	if run, position, _ := events.ParseID(admission.Task); t.machine != nil {
		task, _ = t.machine.Open(run, position)
	}
	if task == nil || task.Gate == nil {
		t.replies = append(t.replies, declined(l, admission))
		return t.accept(l, accepted)
	}
	switch held, ticket := t.machine.Held(task); {
	case !held || ticket != admission.Number:
	case admission.Refusal == "":
		t.machine.Admit(t.now, task, admission.Probe)
	default:
		t.machine.Step(t.now, &events.Event{Type: events.TaskFailed, Run: task.Run, Data: events.Data{Ref: task.Position, Failure: admission.Refusal.Failure()}})
	}
	return t.accept(l, accepted)
}

func readAdmission(registry *durable.Registry, l *Letter) (admission gate.Admission, _ error) {
	plain, err := events.Open(registry.Codec(), l.Data.Input)
	if err != nil {
		return admission, err
	}
	return events.DecodePayload[gate.Admission](plain)
}

// declined gives a gate back the place of a task that is no more.
func declined(l *Letter, admission gate.Admission) *mail.Message {
	return signal(l.From.Instance, events.ID(l.From.Run, l.From.Position), gate.Signal{Op: gate.Abandon, Ticket: admission.Ticket})
}

// signal is the message that tells a gate something, and starts it if need be.
func signal(id, cause string, s gate.Signal) *mail.Message {
	body, _ := events.EncodePayload(struct {
		Data gate.Signal `json:"data"`
	}{s}) // it holds nothing that JSON cannot
	return &mail.Message{
		Type: events.ExecutionStarted, Instance: id, Run: events.DeriveID("signal", cause, s.Task),
		Data: events.Data{Name: events.GateName, Input: body}, Event: gate.Signals.Name(), Reuse: mail.FinalPhases(),
	}
}

// packSignal adds what an effect tells its gate, unless the gate has no need of it.
func (i *Instance) packSignal(s *Shipment, effect replay.Effect) {
	task, passage := effect.Subject, effect.Passage
	told := gate.Signal{Op: gate.Leave, Ticket: gate.Ticket{Instance: task.Instance, Number: passage.Ticket}}
	switch outcome := passage.Outcome; {
	case effect.Action == replay.AskGate:
		told.Op, told.By = gate.Ask, task.StartBy
	case outcome == nil && passage.Begun:
		told.Op = gate.Abandon
	case outcome != nil:
		if told.Health, told.At = healthOf(outcome), outcome.Time; passage.Unhandled {
			told.Health = gate.Well
		}
		if told.Health == gate.Ill {
			told.RetryAfter, told.Reason = outcome.Failure.Wait, events.Clip(outcome.Failure.Message, 256)
		}
	}
	if told.Health != "" && !s.Again && task.Gate.Breaker != nil {
		i.Gates.Note(i.Host.Now(), gateOf(task), task.Gate.Breaker, &told)
	}
	if passage.Ticket == 0 && (s.Again || told.Health != gate.Ill) {
		return
	}
	if told.Task = task.ID(); told.Op == gate.Ask || passage.Ticket == 0 {
		told.Rules, told.Called = task.Gate, task.Time
	}
	s.Mail = append(s.Mail, signal(gateOf(task), strconv.Itoa(effect.Cause), told))
}

// packGateEnd has a gate that has ended purged. There can be one for each key that was ever used, and it has nothing to show.
func (s *Shipment) packGateEnd(state *replay.State) {
	s.Mail = append(s.Mail, &mail.Message{Type: mail.PurgeRequested, Instance: s.Instance, Run: state.FirstRun(), Optional: true})
}

// announceGate tells every process how a gate stands. It comes before the turn's admissions, so that none is sent back.
func (i *Instance) announceGate(ctx context.Context, state *replay.State) error {
	plain, err := events.Open(i.Registry.Codec(), state.CustomStatus)
	circuit, bad := events.DecodePayload[gate.Circuit](plain)
	if err != nil || bad != nil || state.Blocked != nil {
		circuit.State = gate.Open // nothing should pass a gate that cannot think
	}
	notice := gate.NoticeOf(i.id, circuit)
	i.Gates.Hear(i.Host.Now(), notice)
	return i.Host.Send(ctx, &Shipment{Gate: &notice})
}
