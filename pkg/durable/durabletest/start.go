package durabletest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// StartOption changes a start.
type StartOption struct{ apply func(*mail.Message) }

// WithID gives the instance an id. Without it, ids are the orchestration's name and a number.
func WithID(id string) StartOption { return StartOption{func(m *mail.Message) { m.Instance = id }} }

// WithTags labels the instance and its children.
func WithTags(tags map[string]string) StartOption {
	return StartOption{func(m *mail.Message) { m.Data.Tags = maps.Clone(tags) }}
}

// WithStartAt keeps the instance Pending until a time.
func WithStartAt(t time.Time) StartOption {
	return StartOption{func(m *mail.Message) { m.Data.FireAt = t.UTC() }}
}

// WithVersion starts that version of the orchestration in place of the newest.
func WithVersion(version int) StartOption {
	return StartOption{func(m *mail.Message) { m.Data.Version = version }}
}

// Run is an Instance whose output has a type.
type Run[Out any] struct{ *Instance }

// Start starts an orchestration. If the start is refused, the test fails.
func Start[In, Out any](h *Hub, o durable.Orchestration[In, Out], input In, options ...StartOption) Run[Out] {
	h.t.Helper()
	i, err := h.start(events.Data{Name: o.Name(), Version: o.VersionNumber(), Input: encode(h, input)}, options)
	h.must(err)
	return Run[Out]{i}
}

// StartJSON starts an orchestration by name, on JSON as a person would type it, or says why that is refused.
func (h *Hub) StartJSON(name, input string, options ...StartOption) (*Instance, error) {
	h.t.Helper()
	payload, err := events.CleanPayload([]byte(input))
	if err != nil {
		return nil, fmt.Errorf("input of %s: %w", name, err)
	}
	return h.start(events.Data{Name: name, Input: h.seal(payload)}, options)
}

func (h *Hub) start(data events.Data, options []StartOption) (*Instance, error) {
	h.t.Helper()
	h.started++
	id := data.Name + "-" + strconv.Itoa(h.started)
	m := &mail.Message{Type: events.ExecutionStarted, Instance: id, Run: events.DeriveID(id), Data: data}
	for _, option := range options {
		option.apply(m)
	}
	err := cmp.Or(m.CheckStart(), events.CheckInstanceID(m.Instance))
	if err == nil {
		err = h.ask(m)
	}
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", data.Name, err)
	}
	return h.instances[m.Instance], nil
}

// Result lets time pass until the instance ends, and returns its output or its failure. If it is blocked or
// can never end, the test fails.
func (r Run[Out]) Result() (output Out, _ error) {
	r.hub.t.Helper()
	status := r.Wait()
	if status.Error != nil {
		return output, status.Error
	}
	return decode[Out](r.hub, status.Output), nil
}

// Output is the Result of an instance that must complete.
func (r Run[Out]) Output() Out {
	r.hub.t.Helper()
	output, err := r.Result()
	if err != nil {
		r.hub.fatalf("%s is %s: %v", r.Instance, r.phase, err)
	}
	return output
}

func encode[V any](h *Hub, value V) json.RawMessage {
	h.t.Helper()
	payload, err := events.EncodePayload(value)
	h.must(err)
	return h.seal(payload)
}

func decode[V any](h *Hub, payload json.RawMessage) V {
	h.t.Helper()
	value, err := events.DecodePayload[V](h.open(payload))
	h.must(err)
	return value
}

func (h *Hub) seal(payload json.RawMessage) json.RawMessage {
	sealed, err := events.Seal(h.owner.Registry.Codec(), payload)
	h.must(err)
	return sealed
}

// open decodes a payload, unless the build lacks its key.
func (h *Hub) open(payload json.RawMessage) json.RawMessage {
	if plain, err := events.Open(h.owner.Registry.Codec(), payload); err == nil {
		return plain
	}
	return payload
}
