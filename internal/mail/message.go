// Package mail is what travels to an instance: the messages of the inbox, how a bare publish becomes one,
// and the record of those that cannot be used.
package mail

import (
	"cmp"
	"context"
	"encoding/json"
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

	// Object names the parcel that holds the payload, if Data does not.
	Object string `json:"object,omitzero"`
	// Event, on a start, names an event to deliver whether or not the instance exists. The payload is then a Pair.
	Event string `json:"event,omitzero"`
	// From is the orchestration that awaits a receipt.
	From *events.Parent `json:"from,omitzero"`
	// Optional says that nothing is wrong if the instance is over or unknown.
	Optional bool `json:"optional,omitzero"`
	// Only limits an order to the instance whose start named this run.
	Only string `json:"only,omitzero"`
	// Timer is the id, position or name of the timer that an operator acts on, and Pick the calls.
	Timer string            `json:"timer,omitzero"`
	Pick  *events.RetryPick `json:"pick,omitzero"`

	Reuse     []events.Phase `json:"reuse,omitempty"`    // a start may replace an instance that ended in one of these
	Generated bool           `json:"generated,omitzero"` // a start's id was made for it, so it has no history
	// Reply is the token on which a client awaits the Verdict.
	Reply string `json:"reply,omitzero"`
	// Intake and Stored say where and when the intake took a message that came that way.
	Intake uint64    `json:"intake,omitzero"`
	Stored time.Time `json:"stored,omitzero"`
}

// PurgeRequested is the type of a message that asks for a purge. No history holds it.
const PurgeRequested events.Type = "durajet.PurgeRequested"

// Pair is the payload of a start with an event.
type Pair struct {
	Input json.RawMessage `json:"input,omitzero"`
	Data  json.RawMessage `json:"data,omitzero"`
}

// orders are the kinds of subject whose body is a reason, and the types of their messages.
var orders = map[string]events.Type{
	hub.Cancel: events.ExecutionCancelRequested, hub.Terminate: events.ExecutionTerminated, hub.Suspend: events.ExecutionSuspended,
	hub.Resume: events.ExecutionResumed, hub.Rewind: events.ExecutionRewound, hub.Purge: PurgeRequested,
}

func orderKind(t events.Type) string {
	for kind, order := range orders {
		if order == t {
			return kind
		}
	}
	return ""
}

// Of wraps an input.
func Of(e *events.Event) *Message {
	return &Message{Type: e.Type, Instance: e.Instance, Run: e.Run, Data: e.Data}
}

// Input returns a new copy of the input.
func (m *Message) Input() *events.Event {
	return &events.Event{Type: m.Type, Instance: m.Instance, Run: m.Run, Data: m.Data}
}

// Payload is where the message keeps its input or result.
func (m *Message) Payload() *json.RawMessage {
	if m.Type.IsOutcome() {
		return &m.Data.Output
	}
	return &m.Data.Input
}

// maxQueued is the largest payload that a sender puts in the inbox itself. A partition reads in order, so a
// burst of larger ones would hold up every message behind them. The router has no time to store parcels.
const maxQueued = 256 << 10

// ToInbox addresses the message to its instance's partition. A large payload is stored as a parcel.
func (m *Message) ToInbox(ctx context.Context, h *hub.Hub, partitions int) (_ *nats.Msg, err error) {
	if payload := *m.Payload(); len(payload) > events.MaxInline || len(payload) > maxQueued && m.Intake == 0 {
		m = new(*m)
		if m.Object, err = h.Parcels.PutParcel(ctx, payload); err != nil {
			return nil, err
		}
		*m.Payload() = nil
	}
	body, err := codec.Marshal(m)
	return &nats.Msg{Subject: h.OfPartition(hub.Inbox, hub.PartitionOf(m.Instance, partitions)), Data: body}, err
}

// Subject is the public subject on which such a message is published.
func (m *Message) Subject(subjects hub.Subjects) string {
	id := hub.EncodeID(m.Instance)
	switch m.Type {
	case events.ExecutionStarted:
		return subjects.Of(hub.Start, m.Data.Name, id)
	case events.EventRaised:
		return subjects.Of(hub.Raise, id, m.Data.Name)
	case events.UpdateRequested:
		return subjects.Of(hub.Update, id, m.Data.Name)
	case events.RetryOrdered:
		return subjects.Of(hub.Retry, id, m.Data.Name)
	case events.TimerRevoked:
		return subjects.Of(hub.Revoke, id)
	case events.TimerMoved:
		if m.Data.FireAt.IsZero() {
			return subjects.Of(hub.Fire, id)
		}
		return subjects.Of(hub.Move, id)
	default:
		return subjects.Of(cmp.Or(orderKind(m.Type), hub.Result), id)
	}
}

// Body is the message's payload, or the text that it was published with.
func (m *Message) Body() []byte {
	switch {
	case m.Timer != "" && m.Data.FireAt.IsZero():
		return []byte(m.Timer)
	case m.Timer != "":
		return []byte(m.Timer + " " + m.Data.FireAt.Format(time.RFC3339Nano))
	case m.Data.Reason != "":
		return []byte(m.Data.Reason)
	default:
		return *m.Payload()
	}
}

// Refusal is why a message was not accepted.
type Refusal string

// The refusals.
const (
	Exists     Refusal = "exists"
	Unknown    Refusal = "unknown"
	Finished   Refusal = "finished"
	Unfinished Refusal = "unfinished"
	Unmatched  Refusal = "unmatched"
	Invalid    Refusal = "invalid"
)

// Verdict tells a client what became of its message. With no Refusal, it was accepted.
type Verdict struct {
	Refusal Refusal `json:"refusal,omitzero"`
	Reason  string  `json:"reason,omitzero"`
	// Failure is the error of the code that turned an update or a query down.
	Failure *events.Failure `json:"failure,omitzero"`
	// Joined is the first run of the instance that a start with an event found running.
	Joined string `json:"joined,omitzero"`
	// Repeat says that an update had been accepted before.
	Repeat bool `json:"repeat,omitzero"`
	// Count is how many calls an order about retries reached.
	Count int `json:"count,omitzero"`
	// Output is the answer to a query.
	Output json.RawMessage `json:"output,omitzero"`
}

// Heard is a client's answer to a refusal that reached its caller, which then need not be kept.
const Heard = "heard"

// Check says why a message read from the inbox cannot be one that Durajet wrote.
func (m *Message) Check() error {
	reachesTimer := m.Type == events.TimerMoved || m.Type == events.TimerRevoked
	if !m.Type.IsInput() && orderKind(m.Type) == "" && !reachesTimer || m.Type == events.TimerFired || reachesTimer != (m.Timer != "") {
		return fmt.Errorf("type %q is not an input", m.Type)
	}
	if m.Reply != "" && !isReply(m.Reply) {
		return fmt.Errorf("reply token %q is malformed", m.Reply)
	}
	if m.Type == events.ExecutionStarted {
		if err := cmp.Or(events.CheckName("run", m.Run), m.CheckStart()); err != nil {
			return err
		}
	}
	if m.Object != "" {
		if err := hub.CheckParcelName(m.Object); err != nil {
			return err
		}
	}
	return cmp.Or(events.CheckInstanceID(m.Instance), events.CheckPayload(m.Body()))
}
