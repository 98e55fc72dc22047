package events

import (
	"bytes"
	"errors"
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

// received is an Event as it is read, in place: Run holds the whole id until it is split.
type received struct {
	Type     Type      `json:"type"`
	Instance string    `json:"subject"`
	Run      string    `json:"id"`
	Position int       `json:"-"`
	Time     time.Time `json:"time"`
	Data     `json:"data"`
}

func (r *received) splitID() (err error) {
	if r == nil {
		return errors.New("an event is null")
	}
	r.Run, r.Position, err = ParseID(r.Run)
	return err
}

// ParseID is the inverse of ID.
func ParseID(id string) (run string, position int, err error) {
	run, digits, _ := strings.Cut(id, ".")
	if position, err = strconv.Atoi(digits); err != nil || digits[0] < '1' || CheckName("run", run) != nil {
		return "", 0, fmt.Errorf("event id %q is not <run>.<position>", Clip(id, 2*MaxName))
	}
	return run, position, nil
}

// MarshalJSON writes a structured CloudEvent.
func (e *Event) MarshalJSON() ([]byte, error) {
	if size := e.size(); size <= MaxInline {
		if out, ok := e.appendPlain(make([]byte, 0, size)); ok {
			return out, nil
		}
	}
	c := e.cloudEvent()
	return json.Marshal(&c, sorted)
}

// UnmarshalJSON reads a structured CloudEvent.
func (e *Event) UnmarshalJSON(data []byte) error {
	*e = Event{}
	if err := json.Unmarshal(data, (*received)(e), codec.Options); err != nil {
		return err
	}
	return (*received)(e).splitID()
}

// size is about that of the event in JSON.
func (e *Event) size() int {
	const envelope = 256
	return envelope + len(e.Instance) + len(e.Input) + len(e.Output)
}

// EncodeBatch writes events as a CloudEvents JSON batch.
func EncodeBatch(events []*Event) ([]byte, error) {
	size := 0
	for _, e := range events {
		size += e.size()
	}
	if size <= MaxInline {
		if out, ok := plainBatch(events, size); ok {
			return out, nil
		}
	}
	batch := make([]cloudEvent, len(events))
	for i, e := range events {
		batch[i] = e.cloudEvent()
	}
	if size <= MaxInline {
		return json.Marshal(&batch, sorted)
	}
	out := bytes.NewBuffer(make([]byte, 0, size+size/4)) // the encoder grows a buffer that has less to spare
	err := json.MarshalWrite(out, &batch, sorted)
	return out.Bytes(), err
}

// DecodeBatch reads a CloudEvents JSON batch. Large payloads share their memory with data.
func DecodeBatch(data []byte) ([]*Event, error) {
	batch := make([]*received, 0, 4)
	if err := json.Unmarshal(data, &batch, sharing(data)); err != nil {
		return nil, err
	}
	events := make([]*Event, len(batch))
	for i := range batch {
		events[i] = (*Event)(batch[i])
		if err := batch[i].splitID(); err != nil {
			return nil, err
		}
	}
	return events, nil
}
