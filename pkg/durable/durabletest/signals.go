package durabletest

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// ask sends a message as a client does, and returns its refusal.
func (h *Hub) ask(m *mail.Message) error {
	h.t.Helper()
	m.Reply = "test"
	l := h.mail(m)
	h.settle()
	defer delete(h.verdicts, l)
	return refusal(h.verdicts[l])
}

func refusal(v *mail.Verdict) error {
	switch {
	case v.Refusal == "":
		return nil
	case v.Failure != nil:
		return v.Failure
	case v.Refusal == mail.Exists:
		return fmt.Errorf("%w: %s", durable.ErrExists, v.Reason)
	default:
		return errors.New(v.Reason)
	}
}

func (i *Instance) ask(kind events.Type, data events.Data) error {
	i.hub.t.Helper()
	return i.hub.ask(&mail.Message{Type: kind, Instance: i.ID, Data: data})
}

// tell is ask for what must be accepted.
func (i *Instance) tell(kind events.Type, data events.Data) {
	i.hub.t.Helper()
	i.hub.must(i.ask(kind, data))
}

// Raise sends an event. If the instance has finished, the test fails.
func Raise[V any](to Target, event durable.Event[V], data V) {
	to.target().hub.t.Helper()
	RaiseOnce(to, "", event, data)
}

// RaiseOnce is Raise under a key. A repeat of a key is not delivered.
func RaiseOnce[V any](to Target, key string, event durable.Event[V], data V) {
	i := to.target()
	i.hub.t.Helper()
	i.tell(events.EventRaised, events.Data{Name: event.Name(), Key: key, Input: encode(i.hub, data)})
}

// RaiseJSON is Raise by name, with JSON as a person would type it.
func (i *Instance) RaiseJSON(name, data string) {
	i.hub.t.Helper()
	payload, err := events.CleanPayload([]byte(data))
	i.hub.must(errors.Join(err, events.CheckName("event", name)))
	i.tell(events.EventRaised, events.Data{Name: name, Input: i.hub.seal(payload)})
}

// Cancel asks the instance to stop, and lets its code clean up.
func (i *Instance) Cancel() {
	i.hub.t.Helper()
	i.tell(events.ExecutionCancelRequested, events.Data{})
}

// Terminate ends the instance, and runs no code.
func (i *Instance) Terminate(reason string) {
	i.hub.t.Helper()
	i.tell(events.ExecutionTerminated, events.Data{Reason: reason})
}

// Suspend keeps events, results and timers from the code until Resume.
func (i *Instance) Suspend() {
	i.hub.t.Helper()
	i.tell(events.ExecutionSuspended, events.Data{})
}

// Resume gives the code all that Suspend kept from it, in one turn.
func (i *Instance) Resume() {
	i.hub.t.Helper()
	i.tell(events.ExecutionResumed, events.Data{})
}

// Rewind reruns a failed instance from its failure, or says why it cannot.
func (i *Instance) Rewind() error {
	i.hub.t.Helper()
	return i.ask(events.ExecutionRewound, events.Data{})
}

// MoveTimer makes a pending timer or back-off fire at another time, as an operator can. A time that has
// come fires it now. timer is its name, its id or its position.
func (i *Instance) MoveTimer(timer string, to time.Time) {
	i.hub.t.Helper()
	i.hub.must(i.hub.ask(&mail.Message{Type: events.TimerMoved, Instance: i.ID, Timer: timer, Data: events.Data{FireAt: to.UTC()}}))
}

// CancelTimer cancels a pending timer, as an operator can.
func (i *Instance) CancelTimer(timer string) {
	i.hub.t.Helper()
	i.hub.must(i.hub.ask(&mail.Message{Type: events.TimerRevoked, Instance: i.ID, Timer: timer}))
}

// OrderRetries acts on all the instance's calls that are being retried, as an operator can, or says why it cannot.
func (i *Instance) OrderRetries(action events.RetryAction) error {
	i.hub.t.Helper()
	return i.ask(events.RetryOrdered, events.Data{Name: string(action)})
}

// Query asks the instance's code a question.
func Query[In, Out any](of Target, query durable.Query[In, Out], input In) (output Out, _ error) {
	i, verdict := of.target(), new(mail.Verdict)
	h := i.hub
	h.t.Helper()
	question := &mail.Query{Instance: i.ID, Name: query.Name(), Input: encode(h, input)}
	if err := mail.CheckQueryPayload(question.Input); err != nil {
		return output, err
	}
	h.post(i.ID, &instance.Letter{Kind: instance.Asked, Question: &instance.Question{Query: question, Respond: func(v mail.Verdict) { *verdict = v }}})
	h.settle()
	if err := refusal(verdict); err != nil {
		return output, err
	}
	return decode[Out](h, verdict.Output), nil
}

// Update sends a request, and lets time pass until it is refused or answered.
func Update[In, Out any](to Target, update durable.Update[In, Out], input In) (Out, error) {
	to.target().hub.t.Helper()
	return StartUpdate(to, update, input).Result()
}

// Answer is the answer to an update, which may be still to come.
type Answer[Out any] struct {
	instance  *Instance
	name, key string
	refused   error
}

// StartUpdate sends a request and does not wait, for a handler that needs something more from the test.
func StartUpdate[In, Out any](to Target, update durable.Update[In, Out], input In) *Answer[Out] {
	i := to.target()
	i.hub.t.Helper()
	key := "update-" + strconv.FormatUint(i.hub.inbox, 10)
	return &Answer[Out]{i, update.Name(), key, i.ask(events.UpdateRequested, events.Data{Name: update.Name(), Key: key, Input: encode(i.hub, input)})}
}

// Done reports whether the update has been refused or answered.
func (a *Answer[Out]) Done() bool { return a.refused != nil || a.instance.hub.answers[a.key] != nil }

// Result lets time pass until the update is Done.
func (a *Answer[Out]) Result() (output Out, _ error) {
	h := a.instance.hub
	h.t.Helper()
	if a.instance.waitUntil("answer update "+a.name, a.Done); a.refused != nil {
		return output, a.refused
	}
	answer := h.answers[a.key]
	if answer.Failure != nil {
		return output, answer.Failure
	}
	return decode[Out](h, answer.Output), nil
}
