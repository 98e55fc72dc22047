// Package mail is what travels to an instance: the messages of the inbox, how a bare publish becomes one,
// and the record of those that cannot be used.
package mail

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

// Message is an input on its way to an instance.
type Message struct {
	Type     events.Type `json:"type"`
	Instance string      `json:"instance"`
	// Run is the run to start, or the one that an outcome belongs to. On a cancel or terminate from a
	// parent, it is the first run of the child that is meant.
	Run  string      `json:"run,omitzero"`
	Data events.Data `json:"data"`

	Reuse     bool `json:"reuse,omitzero"`     // a start may replace a finished instance
	Generated bool `json:"generated,omitzero"` // a start's id was made for it, so it has no history
	// Reply is the token on which a client awaits the Verdict.
	Reply string `json:"reply,omitzero"`
	// Intake and Stored say where and when the intake took a message that came that way.
	Intake uint64    `json:"intake,omitzero"`
	Stored time.Time `json:"stored,omitzero"`
}

// Of wraps an input.
func Of(e *events.Event) *Message {
	return &Message{Type: e.Type, Instance: e.Instance, Run: e.Run, Data: e.Data}
}

// Event returns a new copy of the input.
func (m *Message) Event() *events.Event {
	return &events.Event{Type: m.Type, Instance: m.Instance, Run: m.Run, Data: m.Data}
}

// ToInbox addresses the message to its instance's partition.
func (m *Message) ToInbox(subjects hub.Subjects, partitions int) (*nats.Msg, error) {
	body, err := codec.Marshal(m)
	return &nats.Msg{Subject: subjects.OfPartition(hub.Inbox, hub.PartitionOf(m.Instance, partitions)), Data: body}, err
}

// Subject is the public subject on which such a message is published.
func (m *Message) Subject(subjects hub.Subjects) string {
	id := hub.EncodeID(m.Instance)
	switch m.Type {
	case events.ExecutionStarted:
		return subjects.Of(hub.Start, m.Data.Name, id)
	case events.EventRaised:
		return subjects.Of(hub.Raise, id, m.Data.Name)
	case events.ExecutionCancelRequested:
		return subjects.Of(hub.Cancel, id)
	case events.ExecutionTerminated:
		return subjects.Of(hub.Terminate, id)
	case events.TimerMoved:
		return subjects.Of(hub.Fire, id)
	default:
		return subjects.Of(hub.Result, id)
	}
}

// Body is the message's payload, or its reason.
func (m *Message) Body() []byte {
	if len(m.Data.Input) > 0 {
		return m.Data.Input
	}
	return append([]byte(m.Data.Reason), m.Data.Output...)
}

// Refusal is why a message was not accepted.
type Refusal string

// The refusals.
const (
	Exists   Refusal = "exists"
	Unknown  Refusal = "unknown"
	Finished Refusal = "finished"
	Invalid  Refusal = "invalid"
)

// Verdict tells a client what became of its message. With no Refusal, it was accepted.
type Verdict struct {
	Refusal Refusal `json:"refusal,omitzero"`
	Reason  string  `json:"reason,omitzero"`
}

// Heard is a client's answer to a refusal that reached its caller, which then need not be kept.
const Heard = "heard"

// Check says why a message read from the inbox cannot be one that Durajet wrote.
func (m *Message) Check() error {
	if !m.Type.IsInput() && m.Type != events.ExecutionTerminated && m.Type != events.TimerMoved || m.Type == events.TimerFired {
		return fmt.Errorf("type %q is not an input", m.Type)
	}
	if m.Reply != "" && !isReply(m.Reply) {
		return fmt.Errorf("reply token %q is malformed", m.Reply)
	}
	if m.Type == events.ExecutionStarted {
		if err := cmp.Or(events.CheckName("run", m.Run), events.CheckName("orchestration", m.Data.Name)); err != nil {
			return err
		}
	}
	return cmp.Or(events.CheckInstanceID(m.Instance), events.CheckPayload(m.Body()))
}
