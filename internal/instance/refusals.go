package instance

import (
	"context"
	"slices"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// settleRefusals tells a turn's refusals. A mark makes repeats of all the letters up to its own, so the
// others are told before it is stored.
func (i *Instance) settleRefusals(ctx context.Context, t *turn) error {
	refused := t.refused
	for k := range refused { // an earlier try may have accepted it, in a turn that was lost
		refused[k].verdict = &refused[k].Verdict
	}
	if last := len(refused) - 1; t.mustMark {
		if err := i.refuse(ctx, refused[:last]); err != nil {
			return err
		}
		if err := i.storeMark(ctx, t, &refused[last]); err != nil {
			return err
		}
		refused = refused[last:]
	}
	if err := i.refuse(ctx, refused); err != nil {
		return err
	}
	if owed := i.head.Refused; owed != nil && slices.ContainsFunc(t.consumed, func(l *Letter) bool { return l.Inbox >= owed.Inbox }) {
		i.head.Refused = nil
	}
	return nil
}

// refuse tells the senders of letters why they were not accepted, or keeps the reason for them.
func (i *Instance) refuse(ctx context.Context, refused []Decision) error {
	var replies []*mail.Message
	var kept []Decision
	for _, r := range refused {
		if isAdmission(r.Letter) {
			if admission, err := readAdmission(i.Registry, r.Letter); err == nil {
				replies = append(replies, declined(r.Letter, admission))
			}
		}
		switch parent := r.Data.Parent; {
		case r.From != nil: // the sender may have ended, so the reason is kept as well
			replies, kept = append(replies, mail.Of(replay.Receipt(r.From, r.failure()))), append(kept, r)
		case parent != nil && r.Type == events.ExecutionStarted:
			replies = append(replies, mail.Of(replay.ChildOutcome(parent, nil, r.failure())))
		default:
			kept = append(kept, r)
		}
	}
	if len(replies) > 0 {
		if err := i.Host.Send(ctx, &Shipment{Mail: replies}); err != nil {
			return err
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return i.Host.Refuse(ctx, kept)
}

// failure is a refusal as the orchestration that sent the letter sees it.
func (d Decision) failure() *events.Failure {
	kind := durable.ErrBadPayload
	switch {
	case d.Type != events.ExecutionStarted:
		kind = durable.ErrUndelivered
	case d.Verdict.Refusal == mail.Exists:
		kind = durable.ErrExists
	}
	failure := events.NewFailure(kind)
	failure.Message, failure.Permanent = events.Clip(d.Verdict.Reason, 1<<10), true
	return failure
}

// refuseAll keeps the letters of an instance whose history is damaged from holding up the others. All
// that can be done with such an instance is to purge it.
func (i *Instance) refuseAll(ctx context.Context, letters []*Letter, cause error) ([]*Letter, error) {
	i.Log.Error("an instance cannot go on", "instance", i.id, "error", codec.Discreet(cause))
	verdict := mail.Verdict{Refusal: mail.Invalid, Reason: cause.Error()}
	count := slices.IndexFunc(letters, func(l *Letter) bool { return l.Message != nil && l.Type == mail.PurgeRequested })
	if count == 0 {
		last, err := i.Host.LastSeq(ctx, i.id)
		if i.head = (history.Head{Seq: last}); err == nil {
			err = i.purge(ctx, letters[0])
		}
		return letters, err // the next turn finds the request to be a repeat, and accepts it
	} else if count < 0 {
		count = len(letters)
	}
	var refused []Decision
	for _, l := range letters[:count] {
		if l.Inbox != 0 {
			refused = append(refused, Decision{l, verdict})
		}
	}
	if err := i.refuse(ctx, refused); err != nil {
		return letters, err
	}
	i.troubled = false
	i.releaseHeld(true)
	for _, l := range letters[:count] {
		if l.Question != nil {
			l.Question.Respond(verdict)
		}
		i.acknowledge(l)
	}
	return letters[count:], nil
}
