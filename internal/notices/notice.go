package notices

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

const (
	// lifecycle begins the type of each event that changes an instance's status.
	lifecycle = "durajet.Execution"
	maxText   = 1 << 10
)

// cloudEvent is a notice in the CloudEvents JSON format.
type cloudEvent struct {
	SpecVersion string        `json:"specversion"`
	ID          string        `json:"id"`
	Source      string        `json:"source"`
	Type        string        `json:"type"`
	Subject     string        `json:"subject"`
	Time        time.Time     `json:"time"`
	ContentType string        `json:"datacontenttype"`
	Data        events.Notice `json:"data"`
}

// noticesOf returns the notices of a stored turn. They depend on nothing else, so a repeat is the same notice.
func noticesOf(ctx context.Context, h *hub.Hub, msg *stream.Msg) ([]*nats.Msg, error) {
	body, err := h.Body(ctx, msg)
	if errors.Is(err, hub.ErrNoObject) {
		return nil, nil // the run has just been erased, and whoever did that gave its notices
	}
	if err != nil || !bytes.Contains(body, []byte(lifecycle)) {
		return nil, err
	}
	turn, badHeader := history.TurnOf(msg.Header)
	batch, badBody := events.DecodeBatch(body)
	if errors.Join(badHeader, badBody, events.CheckName("orchestration", turn.Name)) != nil {
		return nil, nil //nolint:nilerr // a turn that makes no sense must not hold up the notices of others
	}
	if events.IsReserved(turn.Name) {
		return nil, nil
	}
	var notices []*nats.Msg
	for _, e := range batch {
		kind, id := kindOf(e)
		if kind == "" {
			continue
		}
		data, err := codec.Marshal(&cloudEvent{
			"1.0", id, "/durajet/" + h.Name, "durajet.notice." + kind, e.Instance, e.Time, "application/json", dataOf(turn.Name, e),
		})
		if err != nil {
			return nil, err
		}
		notices = append(notices, &nats.Msg{
			Subject: h.Of(hub.Notice, kind, turn.Name), Data: data, Header: nats.Header{"Content-Type": {"application/cloudevents+json"}},
		})
	}
	return notices, nil
}

// kindOf returns the kind and the id of an event's notice, or "" if it has none.
func kindOf(e *events.Event) (kind, id string) {
	kind, changes := strings.CutPrefix(string(e.Type), lifecycle)
	switch {
	case !changes || e.Type == events.ExecutionCancelRequested:
		return "", ""
	case e.Type != events.ExecutionStarted || e.Lineage == nil:
		return strings.ToLower(kind), e.ID()
	case e.Lineage.CreatedAt.Equal(e.Time): // the first run continued as new in its first turn, and so was never stored
		return strings.ToLower(kind), events.ID(e.Lineage.FirstRun, 1)
	default:
		return "", ""
	}
}

func dataOf(name string, e *events.Event) events.Notice {
	notice := events.Notice{ID: e.Instance, Name: name, Tags: e.Tags, Reason: events.Clip(e.Reason, maxText)}
	switch {
	case e.Type == events.ExecutionStarted && e.Parent != nil:
		notice.Parent = e.Parent.Instance
	case e.Failure != nil:
		notice.Error = events.Clip(e.Failure.Message, maxText)
	case e.Block != nil:
		notice.Error = events.Clip(e.Block.String(), maxText)
	}
	return notice
}
