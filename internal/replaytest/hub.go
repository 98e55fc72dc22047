// Package replaytest drives the production replay.Machine in memory, with no server and a clock that
// skips. Every step also runs on a cold replay of the stored history, and the two must agree.
package replaytest

import (
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// Epoch is where a Hub's clock starts: a Monday.
var Epoch = time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC)

// Hub stands in for the orchestrator, the workers and the timers. Its methods return once nothing more
// can happen without time passing.
type Hub struct {
	// Now is the wall clock. Setting it fires no timer, as in an outage.
	Now time.Time
	// MaxEvents and Logger take effect at the next Deploy.
	MaxEvents int
	Logger    *slog.Logger

	t          testing.TB
	registry   *durable.Registry
	warm, cold replay.Options
	instances  map[string]*Instance
	work       []func()
	timers     []*events.Event // stored, in the order of their creation
	held       map[string]bool // by activity name
	aborted    map[string]bool // by task id
}

// New returns a hub that runs these bindings.
func New(t testing.TB, bindings ...durable.Binding) *Hub {
	h := &Hub{
		Now: Epoch, Logger: slog.New(slog.DiscardHandler), t: t,
		instances: map[string]*Instance{}, held: map[string]bool{}, aborted: map[string]bool{},
	}
	h.Deploy(bindings...)
	t.Cleanup(func() {
		for _, i := range h.instances {
			i.machine.Close()
		}
	})
	return h
}

// Deploy replaces the build. Every instance leaves memory, and blocked ones are tried again.
func (h *Hub) Deploy(bindings ...durable.Binding) {
	h.t.Helper()
	var err error
	h.registry, err = durable.NewRegistry(h.Logger, bindings...)
	require.NoError(h.t, err)
	silent, err := durable.NewRegistry(slog.New(slog.DiscardHandler), bindings...)
	require.NoError(h.t, err)
	h.warm = replay.Options{Catalog: h.registry, MaxEvents: h.MaxEvents}
	h.cold = replay.Options{Catalog: silent, MaxEvents: h.MaxEvents}
	for _, id := range slices.Sorted(maps.Keys(h.instances)) {
		i := h.instances[id]
		if i.Evict(); i.machine.Blocked != nil {
			h.later(func() { i.step() })
		}
	}
	h.settle()
}

// StartJSON starts an orchestration by name, unless its input is refused.
func (h *Hub) StartJSON(name, input string) (*Instance, error) {
	payload, err := events.CleanPayload([]byte(input))
	if err == nil {
		err = h.registry.CheckInput(name, 0, payload)
	}
	if err != nil {
		return nil, err
	}
	id := name + "-" + strconv.Itoa(len(h.instances)+1)
	i := h.begin(&events.Event{
		Type: events.ExecutionStarted, Instance: id, Run: events.DeriveID(id), Data: events.Data{Name: name, Input: payload},
	})
	h.settle()
	return i, nil
}

// Instance returns the instance with this id, or nil.
func (h *Hub) Instance(id string) *Instance { return h.instances[id] }

// Elapsed is how far the clock has moved.
func (h *Hub) Elapsed() time.Duration { return h.Now.Sub(Epoch) }

func (h *Hub) begin(start *events.Event) *Instance {
	i := &Instance{ID: start.Instance, hub: h}
	h.instances[i.ID] = i
	i.begin([]*events.Event{start})
	return i
}

func (h *Hub) later(work func()) { h.work = append(h.work, work) }

func (h *Hub) settle() {
	for len(h.work) > 0 {
		next := h.work[0]
		h.work = h.work[1:]
		next()
	}
}

func encode[T any](h *Hub, value T) json.RawMessage {
	h.t.Helper()
	payload, err := events.EncodePayload(value)
	require.NoError(h.t, err)
	return payload
}
