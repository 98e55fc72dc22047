package instance

import (
	"time"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// FromInbox is the letter of a message that the inbox took at this sequence and time. It calls finish
// when it is acknowledged.
func FromInbox(m *mail.Message, seq uint64, stored time.Time, finish func()) *Letter {
	if m.Intake != 0 {
		stored = m.Stored
	}
	return &Letter{Message: m, Inbox: seq, At: stored, Cause: true, Done: whenAcknowledged(finish)}
}

// FromTimer is the letter of a timer that is due. stored says that it has a record, which stays until finish.
func FromTimer(id, record string, fireAt time.Time, stored bool, finish func()) *Letter {
	run, position := replay.TimerOfRecord(record)
	fired := &mail.Message{Type: events.TimerFired, Instance: id, Run: run, Data: events.Data{Ref: position}}
	return &Letter{Message: fired, At: fireAt, Cause: stored, Done: whenAcknowledged(finish)}
}

// FromWorker is the letter of a result that a worker hands straight to the owner.
func FromWorker(result *mail.Message, respond func(attempt.Answer)) *Letter {
	return &Letter{Message: result, Cause: true, Done: closing(respond)}
}

// FromClaim is the letter of a worker's claim, or nil if that names no task.
func FromClaim(claim *attempt.Claim, respond func(attempt.Answer)) *Letter {
	run, position, err := events.ParseID(claim.Task)
	if err != nil {
		return nil
	}
	c := &Claim{Claim: claim, Run: run, Position: position, Respond: respond}
	return &Letter{Kind: Claimed, Claim: c, Cause: c.Copy != 0, Done: closing(respond)}
}

// MayHaveResult reports whether the task's result may be stored and not yet read. The claim must then be
// posted behind all that is stored.
func (c *Claim) MayHaveResult() bool { return !c.Running && (c.Redelivered || c.Resent) }

func whenAcknowledged(finish func()) func(bool) {
	return func(ok bool) {
		if ok {
			finish()
		}
	}
}

// closing answers a worker once its letter is acknowledged, which lets it acknowledge the task.
func closing(respond func(attempt.Answer)) func(bool) {
	return func(ok bool) {
		if ok {
			respond(attempt.Closed)
		} else {
			respond(attempt.Unavailable)
		}
	}
}
