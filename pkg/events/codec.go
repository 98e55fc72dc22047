package events

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/durajet/durajet/internal/codec"
)

// cloudEvent is an Event in the CloudEvents JSON format.
type cloudEvent struct {
	SpecVersion string    `json:"specversion"`
	ID          string    `json:"id"`
	Source      string    `json:"source"`
	Type        Type      `json:"type"`
	Subject     string    `json:"subject"`
	Time        time.Time `json:"time"`
	Data        *Data     `json:"data"`
}

// source is the same for all events: run ids make their ids unique.
const source = "/durajet"

// sorted makes equal events equal bytes.
var sorted = json.JoinOptions(codec.Options, json.Deterministic(true))

func (e *Event) cloudEvent() cloudEvent {
	return cloudEvent{"1.0", e.ID(), source, e.Type, e.Instance, e.Time, &e.Data}
}

func (e *Event) fill(c *cloudEvent) error {
	run, position, err := ParseID(c.ID)
	if err != nil {
		return err
	}
	*e = Event{Type: c.Type, Instance: c.Subject, Run: run, Position: position, Time: c.Time}
	if c.Data != nil {
		e.Data = *c.Data
	}
	return nil
}

// ParseID is the inverse of ID.
func ParseID(id string) (run string, position int, err error) {
	run, digits, _ := strings.Cut(id, ".")
	if position, err = strconv.Atoi(digits); err != nil || position < 1 || CheckName("run", run) != nil {
		return "", 0, fmt.Errorf("event id %q is not <run>.<position>", Clip(id, 2*MaxName))
	}
	return run, position, nil
}

// MarshalJSON writes a structured CloudEvent.
func (e *Event) MarshalJSON() ([]byte, error) {
	c := e.cloudEvent()
	return json.Marshal(&c, sorted)
}

// UnmarshalJSON reads a structured CloudEvent.
func (e *Event) UnmarshalJSON(data []byte) error {
	var c cloudEvent
	if err := json.Unmarshal(data, &c, codec.Options); err != nil {
		return err
	}
	return e.fill(&c)
}

// EncodeBatch writes events as a CloudEvents JSON batch.
func EncodeBatch(events []*Event) ([]byte, error) {
	batch := make([]cloudEvent, len(events))
	for i, e := range events {
		batch[i] = e.cloudEvent()
	}
	return json.Marshal(&batch, sorted)
}

// DecodeBatch reads a CloudEvents JSON batch.
func DecodeBatch(data []byte) ([]*Event, error) {
	var batch []cloudEvent
	if err := json.Unmarshal(data, &batch, codec.Options); err != nil {
		return nil, err
	}
	events := make([]*Event, len(batch))
	for i := range batch {
		events[i] = new(Event)
		if err := events[i].fill(&batch[i]); err != nil {
			return nil, err
		}
	}
	return events, nil
}
