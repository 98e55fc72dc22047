package sim

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/sim/check"
	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/schedule"
)

// act is something that a client or an operator does to an instance.
type act func(w *world, id string)

var acts = []act{
	(*world).startAny, (*world).startWithEvent, (*world).raise, (*world).raise, (*world).update, (*world).query,
	(*world).reachTimer, (*world).reachRetries, (*world).misuse, (*world).pause, (*world).restart,
	order(events.ExecutionCancelRequested), order(events.ExecutionTerminated), order(events.ExecutionRewound), order(mail.PurgeRequested),
}

// clients is the people of one simulation.
type clients struct {
	ids       []string
	habits    []act
	reactions int // how many more acts may follow from what is stored
	serial    int
	scheduled bool
}

const scheduleName = "tick"

func (w *world) planClients() {
	for _, a := range acts {
		if w.OneIn(3) {
			w.habits = append(w.habits, a)
		}
	}
	w.habits, w.reactions = append(w.habits, script.Pick(w.Dice, acts...)), w.IntN(10)
	for _, id := range w.ids {
		w.after(script.Pick(w.Dice, 0, 20*time.Millisecond, w.Span()), func() { w.startAny(id) })
	}
	for range w.IntN(script.Pick(w.Dice, 6, 16)) {
		w.actSoon(script.Pick(w.Dice, w.ids...), w.habits...)
	}
	if w.scheduled = w.OneIn(12); w.scheduled {
		w.keepSchedule()
	}
}

func (w *world) actSoon(id string, choices ...act) {
	a := script.Pick(w.Dice, choices...)
	w.after(w.Span(), func() { a(w, id) })
}

// react has people act on what has just been stored, when it matters most.
func (w *world) react(id string, turn []*events.Event) {
	if w.calm || w.reactions == 0 || len(turn) == 0 || events.IsReserved(id) || !w.OneIn(3) && turn[len(turn)-1].Type != events.ExecutionFailed {
		return
	}
	w.reactions--
	switch turn[len(turn)-1].Type {
	case events.ExecutionFailed:
		w.actSoon(id, order(events.ExecutionRewound), order(events.ExecutionRewound), order(mail.PurgeRequested), (*world).startAny)
	case events.ExecutionCompleted, events.ExecutionCancelled, events.ExecutionTerminated:
		w.actSoon(id, order(mail.PurgeRequested), (*world).startAny, (*world).startWithEvent)
	case events.TimerCreated:
		if w.OneIn(2) { // just as it fires
			w.after(turn[len(turn)-1].FireAt.Sub(w.now())-w.UpTo(time.Millisecond), func() { w.reachTimer(id) })
		} else {
			w.actSoon(id, (*world).reachTimer, script.Pick(w.Dice, w.habits...))
		}
	case events.TaskScheduled:
		w.actSoon(id, (*world).restart, script.Pick(w.Dice, w.habits...), script.Pick(w.Dice, w.habits...))
	default:
		w.actSoon(id, w.habits...)
	}
}

func (w *world) token(kind string) string {
	w.serial++
	return kind + "/" + strconv.Itoa(w.serial)
}

// submit publishes a message to the intake, as the Go client or bare. One with a key may be published twice.
func (w *world) submit(m mail.Message) {
	if w.OneIn(2) {
		m.Reply = "client.1"
	}
	for again := true; again; again = m.Data.Key != "" && w.strikes(echo) {
		w.judge.Submitted(&m)
		w.toIntake(m)
	}
}

func payload[T any](value T) json.RawMessage {
	encoded, err := events.EncodePayload(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func (w *world) newStart(id string) mail.Message {
	w.serial++
	m := mail.Message{Type: events.ExecutionStarted, Instance: id, Run: fmt.Sprint("run", w.serial)}
	if m.Data = (events.Data{Name: script.Main.Name(), Input: payload(script.State{Program: w.IntN(2)})}); w.OneIn(2) {
		m.Reuse = mail.FinalPhases()
	}
	if w.OneIn(10) {
		m.Data.FireAt = w.now().Add(w.Span())
	}
	return m
}

func (w *world) startAny(id string) {
	m := w.newStart(id)
	if w.OneIn(2) {
		w.submit(m)
		return
	}
	if m.Reply = "client.1"; w.OneIn(6) {
		m.Instance, m.Generated = m.Run, true
	}
	w.judge.Submitted(&m)
	w.toInbox(&m)
}

func (w *world) startWithEvent(id string) {
	m, note := w.newStart(id), w.token(check.Client)
	m.Event, m.Data.Key, m.Data.Input = script.Note.Name(), note, payload(mail.Pair{Input: m.Data.Input, Data: payload(note)})
	w.submit(m)
}

func (w *world) raise(id string) {
	for range 1 + w.IntN(2) {
		note := w.token(check.Client)
		w.submit(mail.Message{Type: events.EventRaised, Instance: id, Data: events.Data{Name: script.Note.Name(), Input: payload(note), Key: script.Pick(w.Dice, "", note)}})
	}
}

func (w *world) update(id string) {
	w.submit(mail.Message{Type: events.UpdateRequested, Instance: id, Data: events.Data{Name: script.Amend.Name(), Key: w.token("update"), Input: payload(w.serial)}})
}

func (w *world) query(id string) {
	owner := w.anyOwner(id)
	if owner == nil {
		return
	}
	question := &instance.Question{Query: &mail.Query{Instance: id, Name: script.Inspect.Name()}, Respond: w.judge.Asked(id)}
	w.tell(owner.process, func() { owner.post(id, &instance.Letter{Kind: instance.Asked, Question: question}) })
}

func order(kind events.Type) act {
	return func(w *world, id string) {
		w.submit(mail.Message{Type: kind, Instance: id, Data: events.Data{Reason: w.token(check.Order)}})
	}
}

func (w *world) pause(id string) {
	order(events.ExecutionSuspended)(w, id)
	w.actSoon(id, order(events.ExecutionResumed))
}

// restart replaces an instance while its work is under way, so that the old run's outcomes meet the new one.
func (w *world) restart(id string) {
	order(events.ExecutionTerminated)(w, id)
	m := w.newStart(id)
	m.Reuse = mail.FinalPhases()
	w.submit(m)
}

func (w *world) reachTimer(id string) {
	m := mail.Message{Type: script.Pick(w.Dice, events.TimerMoved, events.TimerMoved, events.TimerRevoked), Instance: id, Timer: "alarm"}
	if timers := w.judge.Timers(id); len(timers) > 0 {
		m.Timer = script.Pick(w.Dice, timers...).ID()
	}
	if m.Type == events.TimerMoved && w.OneIn(2) {
		m.Data.FireAt = w.now().Add(w.Span())
	}
	w.submit(m)
}

func (w *world) reachRetries(id string) {
	w.orderRetries(id, script.Pick(w.Dice, events.RetryActions()...))
}

func (w *world) orderRetries(id string, action events.RetryAction) {
	m := mail.Message{Type: events.RetryOrdered, Instance: id, Data: events.Data{Name: string(action)}}
	if action == events.RetrySupply {
		m.Data.Input = payload("supplied")
	}
	w.submit(m)
}

// misuse sends what cannot be used.
func (w *world) misuse(id string) {
	m := w.newStart(script.Pick(w.Dice, id, damaged))
	if m.Instance == id {
		m.Data.Input = payload("not a state")
	} else {
		w.store.Damage(damaged)
	}
	w.submit(m)
	w.raise(script.Pick(w.Dice, m.Instance, "nobody"))
}

func (w *world) keepSchedule() {
	spec := &schedule.Spec{
		Every: durable.Duration(script.Pick(w.Dice, time.Second, 2*time.Second)), Orchestration: script.Main.Name(),
		Overlap: script.Pick(w.Dice, schedule.Allow, schedule.Skip, schedule.Queue, schedule.Replace),
		CatchUp: script.Pick(w.Dice, schedule.All, schedule.Latest), Input: payload(script.State{Program: len(w.library) - 1 - w.IntN(2)}),
	}
	if w.OneIn(2) { // under which no tick may be skipped
		spec.Overlap, spec.CatchUp = schedule.Allow, schedule.All
	}
	m := w.newStart(schedule.InstanceID(scheduleName))
	m.Event, m.Data = schedule.Orders.Name(), events.Data{Name: schedule.Keeper.Name(), Input: payload(mail.Pair{Data: payload(schedule.Order{Save: spec})})}
	w.judge.Scheduled(scheduleName, spec)
	w.toIntake(m)
	w.after(4*time.Duration(spec.Every), func() {
		deletion := events.Data{Name: schedule.Orders.Name(), Input: payload(schedule.Order{Delete: true})}
		w.toIntake(mail.Message{Type: events.EventRaised, Instance: m.Instance, Data: deletion})
	})
}
