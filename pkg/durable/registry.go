package durable

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// Binding is an activity or an orchestration together with its code. Each role takes what it can run, so
// one list of bindings can serve both an orchestrator and a worker.
type Binding struct {
	name          string
	activity      ActivityFunc
	orchestration func(*Context, json.RawMessage) (json.RawMessage, error)
	checkInput    func(json.RawMessage) error
}

// ActivityFunc is an activity's code with its types erased.
type ActivityFunc func(context.Context, json.RawMessage) (json.RawMessage, error)

// Registry is the bindings of one process, by name. The roles make it; authors have no need to.
type Registry struct {
	activities     map[string]Binding
	orchestrations map[string]Binding
	logger         *slog.Logger
}

// NewRegistry indexes bindings. Orchestrations log to logger.
func NewRegistry(logger *slog.Logger, bindings ...Binding) (*Registry, error) {
	r := &Registry{activities: map[string]Binding{}, orchestrations: map[string]Binding{}, logger: logger}
	for _, binding := range bindings {
		what, index := "orchestration", r.orchestrations
		if binding.activity != nil {
			what, index = "activity", r.activities
		}
		if binding.name == "" {
			return nil, errors.New("a binding has no name: make descriptors with NewActivity and NewOrchestration")
		}
		if _, taken := index[binding.name]; taken {
			return nil, fmt.Errorf("%s %q is bound twice", what, binding.name)
		}
		index[binding.name] = binding
	}
	return r, nil
}

// Activities lists the names of the activities.
func (r *Registry) Activities() []string { return slices.Sorted(maps.Keys(r.activities)) }

// Orchestrations lists the names of the orchestrations.
func (r *Registry) Orchestrations() []string { return slices.Sorted(maps.Keys(r.orchestrations)) }

// Activity returns an activity's code, or nil.
func (r *Registry) Activity(name string) ActivityFunc { return r.activities[name].activity }

// CheckInput says why an orchestration cannot start with this input. An unknown name passes: another
// build may know it.
func (r *Registry) CheckInput(name string, input json.RawMessage) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = badPayload("input of", name, fmt.Errorf("checking it panicked: %v", value))
		}
	}()
	if binding, known := r.orchestrations[name]; known {
		return binding.checkInput(input)
	}
	return nil
}

// Program implements replay.Catalog.
func (r *Registry) Program(name string, journal *replay.Journal) replay.Program {
	binding, known := r.orchestrations[name]
	if !known {
		return nil
	}
	return &run{
		scheduler: scheduler{journal: journal, live: map[*coroutine]struct{}{}},
		registry:  r,
		body:      binding.orchestration,
		pending:   map[int]func(*events.Event){},
	}
}

func mustBeName(what, name string) string {
	if err := events.CheckName(what, name); err != nil {
		panic("durable: " + err.Error())
	}
	return name
}
