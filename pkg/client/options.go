package client

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// StartOption changes a start.
type StartOption func(*starting)

type starting struct {
	mail.Message
	data json.RawMessage // of the event
	err  error
}

// WithID gives the instance an id: any text of up to 256 bytes. Of all the starts with one id, one
// succeeds and the others get ErrExists, so a start with an id is safe to repeat.
func WithID(id string) StartOption { return func(s *starting) { s.Instance, s.Generated = id, false } }

// WithReuse lets the start replace a finished instance with the same id, whose history is discarded.
// With statuses, it replaces only an instance that ended in one of them.
func WithReuse(statuses ...events.Phase) StartOption {
	if len(statuses) == 0 {
		statuses = mail.FinalPhases()
	}
	return func(s *starting) { s.Reuse = statuses }
}

// WithStartAt keeps the instance Pending until a time. Its id is taken, and its events are kept, from now.
func WithStartAt(t time.Time) StartOption { return func(s *starting) { s.Data.FireAt = t.UTC() } }

// WithTags labels the instance and its children, for lists to filter by. An instance has at most 32 tags.
func WithTags(tags map[string]string) StartOption {
	return func(s *starting) {
		if s.Data.Tags == nil {
			s.Data.Tags = map[string]string{}
		}
		maps.Copy(s.Data.Tags, tags)
	}
}

// WithVersion starts that version of the orchestration in place of the newest.
func WithVersion(version int) StartOption { return func(s *starting) { s.Data.Version = version } }

// WithEvent raises an event with the start, in one step. If the id belongs to an instance that has not
// ended, that one gets the event, and the start succeeds with Run.Joined set.
func WithEvent[T any](event durable.Event[T], data T) StartOption {
	payload, err := events.EncodePayload(data)
	return withEvent(event.Name(), payload, err)
}

// WithEventJSON is WithEvent by name.
func WithEventJSON(name string, data json.RawMessage) StartOption {
	payload, err := events.CleanPayload(data)
	return withEvent(name, payload, err)
}

func withEvent(name string, data json.RawMessage, err error) StartOption {
	if err != nil {
		err = fmt.Errorf("data of event %s: %w", name, err)
	} else {
		err = events.CheckName("event", name)
	}
	return func(s *starting) { s.Event, s.data, s.err = name, data, err }
}
