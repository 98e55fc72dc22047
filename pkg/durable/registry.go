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

// Binding is an activity or an orchestration together with its code, or a hook. Each role takes what it can
// use, so one list of bindings can serve both an orchestrator and a worker.
type Binding struct {
	name          string
	version       int
	activity      ActivityFunc
	orchestration func(*Context, json.RawMessage) (json.RawMessage, error)
	checkInput    func(json.RawMessage) error
	codec         Codec
	interceptor   Interceptor
}

// ActivityFunc is an activity's code with its types erased.
type ActivityFunc func(context.Context, json.RawMessage) (json.RawMessage, error)

// Registry is the bindings of one process, by name. The roles make it; authors have no need to.
type Registry struct {
	activities     map[string]ActivityFunc
	orchestrations map[string][]Binding // oldest version first
	codec          Codec
	interceptors   []Interceptor
	logger         *slog.Logger
}

// NewRegistry indexes bindings. Orchestrations log to logger.
func NewRegistry(logger *slog.Logger, bindings ...Binding) (*Registry, error) {
	r := &Registry{activities: map[string]ActivityFunc{}, orchestrations: map[string][]Binding{}, logger: logger}
	for _, binding := range bindings {
		if err := r.add(binding); err != nil {
			return nil, err
		}
	}
	for name, code := range r.activities {
		r.activities[name] = r.withHooks(name, code)
	}
	return r, nil
}

func (r *Registry) add(b Binding) error {
	switch {
	case b.codec != nil && r.codec != nil:
		return errors.New("there are two codecs; a process can have one")
	case b.codec != nil:
		r.codec = b.codec
	case b.interceptor != nil:
		r.interceptors = append(r.interceptors, b.interceptor)
	case b.name == "":
		return errors.New("a binding has no name: make descriptors with NewActivity and NewOrchestration, and give hooks a value")
	case b.activity != nil && r.activities[b.name] != nil:
		return fmt.Errorf("activity %q is bound twice", b.name)
	case b.activity != nil:
		r.activities[b.name] = b.activity
	case r.orchestration(b.name, b.version) != nil:
		return fmt.Errorf("orchestration %q is bound twice as version %d", b.name, b.version)
	default:
		r.orchestrations[b.name] = append(r.orchestrations[b.name], b)
		slices.SortFunc(r.orchestrations[b.name], func(a, b Binding) int { return a.version - b.version })
	}
	return nil
}

// orchestration returns a version, or nil. An instance that was started while no build knew its name has
// no version, and takes the oldest.
func (r *Registry) orchestration(name string, version int) *Binding {
	for i, binding := range r.orchestrations[name] {
		if binding.version == version || version == 0 {
			return &r.orchestrations[name][i]
		}
	}
	return nil
}

// Versions lists the versions of an orchestration, oldest first.
func (r *Registry) Versions(name string) (versions []int) {
	for _, binding := range r.orchestrations[name] {
		versions = append(versions, binding.version)
	}
	return versions
}

// Newest is the version that a start takes if it names none, or zero for an unknown name.
func (r *Registry) Newest(name string) int {
	if versions := r.orchestrations[name]; len(versions) > 0 {
		return versions[len(versions)-1].version
	}
	return 0
}

// Codec is the codec among the bindings, or nil.
func (r *Registry) Codec() Codec { return r.codec }

// Activities lists the names of the activities.
func (r *Registry) Activities() []string { return slices.Sorted(maps.Keys(r.activities)) }

// Orchestrations lists the names of the orchestrations.
func (r *Registry) Orchestrations() []string { return slices.Sorted(maps.Keys(r.orchestrations)) }

// Activity returns an activity's code, or nil.
func (r *Registry) Activity(name string) ActivityFunc { return r.activities[name] }

// Replace binds an activity in place of the code that it has, if any. The registry must not be in use.
func (r *Registry) Replace(activity Binding) {
	r.activities[activity.name] = r.withHooks(activity.name, activity.activity)
}

// CheckInput says why an orchestration cannot start with this input. An unknown name passes: another
// build may know it.
func (r *Registry) CheckInput(name string, version int, input json.RawMessage) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = badPayload("input of", name, fmt.Errorf("checking it panicked: %v", value))
		}
	}()
	binding := r.orchestration(name, version)
	if binding == nil {
		return nil
	}
	if input, err = events.Open(r.codec, input); err != nil {
		return badPayload("input of", name, err)
	}
	return binding.checkInput(input)
}

// Program implements replay.Catalog.
func (r *Registry) Program(name string, version int, journal *replay.Journal) replay.Program {
	binding := r.orchestration(name, version)
	if binding == nil {
		return nil
	}
	return &run{
		scheduler: scheduler{journal: journal, live: map[*coroutine]struct{}{}},
		registry:  r,
		body:      binding.orchestration,
		pending:   map[int]receiver{},
	}
}

func mustBeName(what, name string) string {
	if err := events.CheckName(what, name); err != nil {
		panic("durable: " + err.Error())
	}
	return name
}
