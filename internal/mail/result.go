package mail

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

// Result is a worker's report on a task. With no Failure, the task succeeded.
type Result struct {
	Instance string          `json:"instance"`
	Task     string          `json:"task"` // the id of the TaskScheduled
	Output   json.RawMessage `json:"output,omitzero"`
	Object   string          `json:"object,omitzero"` // names the parcel that holds a large output
	Failure  *events.Failure `json:"failure,omitzero"`
	// Pack is how many tasks of Activity the worker would like in one message.
	Activity string `json:"activity,omitzero"`
	Pack     int    `json:"pack,omitzero"`
}

// ParseResult reads a worker's report, and the input that it makes.
func ParseResult(body []byte) (*Result, *Message, error) {
	result, err := codec.Unmarshal[Result](body)
	if err != nil {
		return nil, nil, fmt.Errorf("malformed result: %w", err)
	}
	if err = events.CheckPayload(result.Output); result.Object != "" {
		err = hub.CheckParcelName(result.Object)
	}
	if err != nil {
		result.Output, result.Object, result.Failure = nil, "", &events.Failure{Message: "bad result: " + err.Error(), Permanent: true}
	}
	if result.Failure != nil {
		result.Failure = result.Failure.Bounded()
	}
	m, err := result.Message()
	return result, m, err
}

// Message is the result as an input.
func (r *Result) Message() (*Message, error) {
	run, position, err := events.ParseID(r.Task)
	if err = errors.Join(err, events.CheckInstanceID(r.Instance)); err != nil {
		return nil, fmt.Errorf("malformed result: %w", err)
	}
	m := &Message{Type: events.TaskCompleted, Instance: r.Instance, Run: run, Object: r.Object, Data: events.Data{Ref: position, Output: r.Output}}
	if r.Failure != nil {
		m.Type, m.Data = events.TaskFailed, events.Data{Ref: position, Failure: r.Failure}
	}
	return m, nil
}
