package mail

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// Rejection is a message that could not be used, and why.
type Rejection struct {
	Ref      string      `json:"ref"` // where the message was first stored
	Time     time.Time   `json:"time"`
	Subject  string      `json:"subject"`
	Instance string      `json:"instance,omitzero"`
	Run      string      `json:"run,omitzero"` // that a start would have made
	Reason   string      `json:"reason"`
	Header   nats.Header `json:"header,omitempty"`
	Body     string      `json:"body"`
	// BodyBase64 takes the place of a Body that is not UTF-8 text.
	BodyBase64 []byte `json:"bodyBase64,omitempty"`
}

const verdictTimeout = 500 * time.Millisecond

// Accept tells the client that waits for m, if there is one, that m was accepted.
func Accept(h *hub.Hub, m *Message, verdict Verdict) {
	if m.Reply == "" {
		return
	}
	if body, err := codec.Marshal(&verdict); err == nil {
		_ = h.Conn.Publish(h.Of(hub.Verdict, m.Reply), body) // a client that hears nothing reports no decision
	}
}

// Refuse tells the client that waits for m why it was refused. If none does, it returns the message that
// keeps the rejection, for the caller to write to h.Rejected. raw is m as it was stored.
func Refuse(ctx context.Context, h *hub.Hub, m *Message, raw *stream.Msg, verdict Verdict) (*nats.Msg, error) {
	verdict.Reason = events.Clip(verdict.Reason, 2*MaxReason)
	// Only its rejection tells a start with no history from a pending one, so that is kept before anyone is told.
	if m.Reply != "" && m.Type == events.ExecutionStarted && verdict.Refusal == Invalid {
		msg, err := record(ctx, h, m, raw, verdict)
		if err == nil {
			_, err = h.Rejected.Write(ctx, msg)
		}
		if err == nil {
			tell(h, m, verdict)
		}
		return nil, err
	}
	if m.Reply != "" && tell(h, m, verdict) {
		return nil, nil
	}
	return record(ctx, h, m, raw, verdict)
}

func tell(h *hub.Hub, m *Message, verdict Verdict) (heard bool) {
	body, err := codec.Marshal(&verdict)
	if err != nil {
		return false
	}
	answer, err := h.Conn.Request(h.Of(hub.Verdict, m.Reply), body, verdictTimeout)
	return err == nil && string(answer.Data) == Heard
}

func record(ctx context.Context, h *hub.Hub, m *Message, raw *stream.Msg, verdict Verdict) (*nats.Msg, error) {
	rejection := &Rejection{
		Ref: m.Ref(raw.Sequence), Time: raw.Time.UTC(), Subject: raw.Subject, Instance: m.Instance,
		Reason: verdict.Reason, Header: raw.Header,
	}
	if utf8.Valid(raw.Data) {
		rejection.Body = string(raw.Data)
	} else {
		rejection.BodyBase64 = raw.Data
	}
	subject := h.Of(hub.Rejected, "other")
	switch {
	case events.CheckInstanceID(m.Instance) != nil:
	case m.Type == events.ExecutionStarted:
		subject, rejection.Run = rejectedStarts(h, m.Instance), m.Run
	default:
		subject += "." + hub.EncodeID(m.Instance)
	}
	body, err := codec.Marshal(rejection)
	if err != nil {
		return nil, err
	}
	msg := &nats.Msg{Subject: subject, Data: body, Header: nats.Header{jetstream.MsgIDHeader: {rejection.Ref}}}
	return msg, h.Fit(ctx, msg, "{}")
}

// RejectionsOf matches the subjects of an id's rejections.
func RejectionsOf(h *hub.Hub, id string) string { return h.Of(hub.Rejected, "*", hub.EncodeID(id)) }

func rejectedStarts(h *hub.Hub, id string) string {
	return h.Of(hub.Rejected, hub.Start, hub.EncodeID(id))
}

// RejectedStart returns the latest rejected start of an id, or nil.
func RejectedStart(ctx context.Context, h *hub.Hub, id string) (*Rejection, error) {
	msg, err := h.Rejected.Last(ctx, rejectedStarts(h, id))
	if msg == nil {
		return nil, err
	}
	return readRejection(ctx, h, msg)
}

// RejectedRuns returns the runs that an id's rejected starts would have made.
func RejectedRuns(ctx context.Context, h *hub.Hub, id string) (map[string]bool, error) {
	return rejectedRuns(ctx, h, rejectedStarts(h, id), 1)
}

func rejectedRuns(ctx context.Context, h *hub.Hub, filter string, first uint64) (map[string]bool, error) {
	runs := map[string]bool{}
	return runs, h.Rejected.Scan(ctx, filter, first, func(msg *stream.Msg) error {
		rejection, err := readRejection(ctx, h, msg)
		if err == nil {
			runs[rejection.Run] = true
		}
		return err
	})
}

// Rejections returns the latest rejections, oldest first: at most limit, or all of them for zero.
func Rejections(ctx context.Context, h *hub.Hub, limit int) ([]*Rejection, error) {
	last, err := h.Rejected.LastSeq(ctx, h.Of(hub.Rejected, ">"))
	if err != nil {
		return nil, err
	}
	for span := uint64(limit); ; span *= 2 { // purges leave gaps
		first := uint64(1)
		if limit > 0 && last > span {
			first = last - span + 1
		}
		rejections, err := rejectionsBetween(ctx, h, first, last)
		if limit > 0 && len(rejections) >= limit {
			return rejections[len(rejections)-limit:], err
		}
		if err != nil || first == 1 {
			return rejections, err
		}
	}
}

func rejectionsBetween(ctx context.Context, h *hub.Hub, first, last uint64) ([]*Rejection, error) {
	rejections, seen := []*Rejection{}, map[string]bool{}
	err := h.Rejected.ScanThrough(ctx, h.Of(hub.Rejected, ">"), first, last, func(msg *stream.Msg) error {
		rejection, err := readRejection(ctx, h, msg)
		if err == nil && !seen[rejection.Ref] { // a takeover can reject a message a second time
			seen[rejection.Ref], rejections = true, append(rejections, rejection)
		}
		return err
	})
	return rejections, err
}

func readRejection(ctx context.Context, h *hub.Hub, msg *stream.Msg) (*Rejection, error) {
	body, bodyErr := h.Body(ctx, msg)
	rejection, err := codec.Unmarshal[Rejection](body)
	if err = errors.Join(bodyErr, err); err != nil {
		return nil, fmt.Errorf("read rejection %d: %w", msg.Sequence, err)
	}
	return rejection, nil
}
