package replaytest

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// Instance is an instance of a Hub.
type Instance struct {
	ID   string
	Runs int // 1, and 1 more for each continue-as-new

	hub     *Hub
	machine *replay.Machine
	turns   [][]byte // the current run as it would be stored
}

// Run is an Instance whose output has a type.
type Run[Out any] struct{ *Instance }

// Start starts an orchestration.
func Start[In, Out any](h *Hub, o durable.Orchestration[In, Out], input In) Run[Out] {
	h.t.Helper()
	i, err := h.StartJSON(o.Name(), string(encode(h, input)))
	require.NoError(h.t, err)
	return Run[Out]{i}
}

// Result lets time pass until the instance ends, and returns its output or its failure.
func (r Run[Out]) Result() (output Out, _ error) {
	r.hub.t.Helper()
	status := r.Wait()
	require.True(r.hub.t, status.Phase.Final(), "%s is %s: %v %v", r.ID, status.Phase, status.Error, status.WaitingOn)
	if status.Error != nil {
		return output, status.Error
	}
	return events.DecodePayload[Out](status.Output)
}

// Output is the Result of an instance that must complete.
func (r Run[Out]) Output() Out {
	r.hub.t.Helper()
	output, err := r.Result()
	require.NoError(r.hub.t, err)
	return output
}

// Wait lets time pass until the instance has ended, is blocked, or has no timer left to wait for.
func (i *Instance) Wait() *events.Status {
	for i.machine.Phase() == events.Running && len(i.hub.timers) > 0 {
		i.hub.fire(i.hub.nextTimer())
	}
	return i.Status()
}

// Status sums up the instance from its stored history.
func (i *Instance) Status() *events.Status {
	stored := i.load(i.hub.cold)
	return stored.Status()
}

// History decodes the stored history of the current run.
func (i *Instance) History() (history []*events.Event) {
	for _, turn := range i.turns {
		batch, err := events.DecodeBatch(turn)
		require.NoError(i.hub.t, err)
		history = append(history, batch...)
	}
	return history
}

// Recorded picks the events of a type from the history.
func (i *Instance) Recorded(kind events.Type) []*events.Event {
	return slices.DeleteFunc(i.History(), func(e *events.Event) bool { return e.Type != kind })
}

// Types lists the history's types without their prefix.
func (i *Instance) Types() (types []string) {
	for _, e := range i.History() {
		types = append(types, e.Type.Short())
	}
	return types
}

// Waits lists how long each timer in the history was set for.
func (i *Instance) Waits() (waits []time.Duration) {
	for _, timer := range i.Recorded(events.TimerCreated) {
		waits = append(waits, timer.FireAt.Sub(timer.Time))
	}
	return waits
}

// Raise sends an event whose data is this JSON.
func (i *Instance) Raise(name, data string) { i.RaiseOnce("", name, data) }

// RaiseOnce sends an event under a key.
func (i *Instance) RaiseOnce(key, name, data string) {
	raised := &events.Event{Type: events.EventRaised, Data: events.Data{Name: name, Key: key}}
	if data != "" {
		raised.Input = json.RawMessage(data)
	}
	i.Deliver(raised)
}

// Cancel asks the instance to stop.
func (i *Instance) Cancel() { i.Deliver(&events.Event{Type: events.ExecutionCancelRequested}) }

// Terminate ends the instance.
func (i *Instance) Terminate(reason string) {
	i.Deliver(&events.Event{Type: events.ExecutionTerminated, Data: events.Data{Reason: reason}})
}

// Deliver hands the instance those of the inputs that it wants, in one step.
func (i *Instance) Deliver(inputs ...*events.Event) {
	i.offer(inputs...)
	i.hub.settle()
}

// Evict drops the instance from memory, so that its next step begins with a replay.
func (i *Instance) Evict() {
	i.machine.Close()
	i.machine = i.load(i.hub.warm)
	i.machine.TakeEffects() // they were carried out when they were new
}

func (i *Instance) offer(inputs ...*events.Event) {
	if inputs = slices.DeleteFunc(inputs, func(e *events.Event) bool { return !i.machine.Wants(e) }); len(inputs) > 0 {
		i.step(inputs...)
	}
}
