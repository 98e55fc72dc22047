package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// order is the request to cancel, terminate, suspend, resume or rewind, and for a status.
type order struct {
	Reason string `json:"reason"`
}

func (order) check(id string) error { return events.CheckInstanceID(id) }

// message is an event, a query or an update.
type message struct {
	Name string          `json:"name"`
	Data json.RawMessage `json:"data"`
	Key  string          `json:"key"`
}

func (m message) check(id string) error {
	return cmp.Or(events.CheckInstanceID(id), events.CheckName("the", m.Name), events.CheckPayload(m.Data))
}

type start struct {
	ID      *string           `json:"id"`
	Input   json.RawMessage   `json:"input"`
	Reuse   []events.Phase    `json:"reuse"`
	StartAt time.Time         `json:"startAt"`
	Tags    map[string]string `json:"tags"`
	Version int               `json:"version"`
	Event   *struct {
		Name string          `json:"name"`
		Data json.RawMessage `json:"data"`
	} `json:"event"`
}

func (s start) check(name string) error {
	m := mail.Message{Reuse: s.Reuse, Data: events.Data{Name: name, FireAt: s.StartAt, Tags: s.Tags, Version: s.Version}}
	err := cmp.Or(m.CheckStart(), events.CheckPayload(s.Input))
	if s.ID != nil {
		err = cmp.Or(err, events.CheckInstanceID(*s.ID))
	}
	if s.Event != nil {
		err = cmp.Or(err, events.CheckName("event", s.Event.Name), events.CheckPayload(s.Event.Data))
	}
	return err
}

func (s start) options() []client.StartOption {
	options := []client.StartOption{client.WithStartAt(s.StartAt), client.WithTags(s.Tags), client.WithVersion(s.Version)}
	if s.ID != nil {
		options = append(options, client.WithID(*s.ID))
	}
	if len(s.Reuse) > 0 {
		options = append(options, client.WithReuse(s.Reuse...))
	}
	if s.Event != nil {
		options = append(options, client.WithEventJSON(s.Event.Name, s.Event.Data))
	}
	return options
}

type purge struct {
	Children bool `json:"children"`
}

func (purge) check(id string) error { return events.CheckInstanceID(id) }

type list struct{ client.Filter }

func (l list) check(string) error { return index.CheckFilter(l.Filter) }

// purgeMany only counts unless it is told Yes.
type purgeMany struct {
	Filter   *client.Filter `json:"filter"`
	Children bool           `json:"children"`
	Yes      bool           `json:"yes"`
}

func (p purgeMany) check(string) error {
	if p.Filter == nil {
		return errors.New(`it needs a "filter"; {} picks every finished instance`)
	}
	return index.CheckFilter(*p.Filter)
}
