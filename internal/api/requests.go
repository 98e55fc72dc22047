package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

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
	Filter   *strictFilter `json:"filter"`
	Children bool          `json:"children"`
	Yes      bool          `json:"yes"`
}

func (p purgeMany) check(string) error {
	if p.Filter == nil {
		return errors.New(`it needs a "filter"; {} picks every finished instance`)
	}
	return index.CheckFilter(p.Filter.Filter)
}

// strictFilter refuses a condition that is given and empty, as when a caller's variable is not set.
type strictFilter struct{ client.Filter }

func (f *strictFilter) UnmarshalJSON(text []byte) error {
	var given map[string]json.RawMessage
	if err := cmp.Or(jsonv2.Unmarshal(text, &f.Filter, strictly), jsonv2.Unmarshal(text, &given)); err != nil {
		return err
	}
	for name, value := range given {
		var alone client.Filter
		condition, _ := jsonv2.Marshal(map[string]json.RawMessage{name: value}) // both were read just now
		_ = jsonv2.Unmarshal(condition, &alone, strictly)
		if kept, _ := jsonv2.Marshal(alone); string(kept) == "{}" {
			return fmt.Errorf("%q is empty, which would pick everything; for that, leave it out", name)
		}
	}
	return nil
}
