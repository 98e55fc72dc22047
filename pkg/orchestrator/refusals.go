package orchestrator

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// refuse tells the senders of letters why they were not accepted, or keeps the reason for them.
func (i *instance) refuse(ctx context.Context, refused []refusal) error {
	var rejections []*nats.Msg
	for _, r := range refused {
		if parent := r.Data.Parent; parent != nil && r.Type == events.ExecutionStarted {
			if err := i.post(ctx, mail.Of(replay.ChildOutcome(parent, nil, r.failure()))); err != nil {
				return err
			}
			continue
		}
		raw := &stream.Msg{Subject: r.Subject(i.hub.Subjects), Sequence: r.inbox, Data: r.Body(), Time: r.at}
		rejection, err := mail.Refuse(ctx, i.hub, r.Message, raw, r.Verdict)
		if err != nil {
			return err
		}
		if rejection != nil {
			rejections = append(rejections, rejection)
		}
	}
	_, err := i.hub.Rejected.Write(ctx, rejections...)
	return err
}

// refuseAll keeps the letters of an instance whose history is damaged from holding up the others.
func (i *instance) refuseAll(ctx context.Context, letters []*letter, cause error) ([]*letter, error) {
	i.log.Error("an instance cannot go on", "instance", i.id, "error", cause)
	var refused []refusal
	for _, l := range letters {
		if l.inbox != 0 {
			refused = append(refused, refusal{l, mail.Verdict{Refusal: mail.Invalid, Reason: cause.Error()}})
		}
	}
	if err := i.refuse(ctx, refused); err != nil {
		return letters, err
	}
	i.troubled = false
	i.releaseHeld(true)
	for _, l := range letters {
		i.acknowledge(l)
	}
	return nil, nil
}
