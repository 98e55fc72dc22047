package durabletest

import (
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/schedule"
)

// FireTimer fires a pending timer, or ends a back-off, now, as an operator can.
func (i *Instance) FireTimer(timer string) {
	i.hub.t.Helper()
	i.MoveTimer(timer, i.hub.now)
}

// OrderPicked is OrderRetries for the calls that a pick is for.
func (i *Instance) OrderPicked(action events.RetryAction, pick events.RetryPick) error {
	i.hub.t.Helper()
	return i.orderPicked(events.Data{Name: string(action)}, pick)
}

// Supply completes the instance's open calls of an activity with a result, as an operator can, or says why it cannot.
func Supply[In, Out any](to Target, activity durable.Activity[In, Out], result Out) error {
	i := to.target()
	i.hub.t.Helper()
	return i.orderPicked(events.Data{Name: string(events.RetrySupply), Input: encode(i.hub, result)}, events.RetryPick{Activity: activity.Name()})
}

func (i *Instance) orderPicked(order events.Data, pick events.RetryPick) error {
	i.hub.t.Helper()
	return i.hub.ask(&mail.Message{Type: events.RetryOrdered, Instance: i.ID, Data: order, Pick: &pick})
}

// Schedule is a schedule of a Hub. Its ticks come as the clock advances, and Jump is an outage.
type Schedule struct{ *Instance }

// SaveSchedule creates a schedule, or changes one. If the spec is invalid, the test fails.
func (h *Hub) SaveSchedule(name string, spec schedule.Spec) Schedule {
	h.t.Helper()
	h.must(schedule.CheckName(name))
	h.must(spec.Validate())
	id := schedule.InstanceID(name)
	if i := h.instances[id]; i == nil || i.phase.Final() {
		reuse := StartOption{func(m *mail.Message) { m.Reuse = mail.FinalPhases() }}
		Start(h, schedule.Keeper, schedule.Memory{}, WithID(id), reuse)
	}
	s := Schedule{h.instances[id]}
	s.Order(schedule.Order{Save: &spec})
	return s
}

// Order pauses, resumes or deletes the schedule, or runs ticks.
func (s Schedule) Order(order schedule.Order) {
	s.hub.t.Helper()
	Raise(s, schedule.Orders, order)
}

// Describe says what became of the schedule's ticks.
func (s Schedule) Describe() schedule.Description {
	s.hub.t.Helper()
	description, err := Query(s, schedule.Describe, struct{}{})
	s.hub.must(err)
	return description
}
