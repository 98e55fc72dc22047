package attempt

import (
	"cmp"
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/wait"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// MustClaim reports whether the task may have been cancelled or run already, or its owner may want it back
// because its breaker has opened or is about to.
func (j *Job) MustClaim(now time.Time, gates *gate.Views) bool {
	// An owner that froze after a turn sends its tasks when it thaws, perhaps long after its successor did.
	old := now.Sub(j.Sent) > freshFor || now.Sub(j.Task.Time) > freshFor
	return j.Redelivered || j.Resent || j.Doubtful || old || j.isBarred(gates)
}

// Claim is a worker's question about the job. With running, it is a renewal.
func (j *Job) Claim(worker string, now time.Time, running bool) *Claim {
	return &Claim{
		Instance: j.Task.Instance, Task: j.Task.ID(), Worker: worker, Copy: j.Copy, AgeMillis: now.Sub(j.Sent).Milliseconds(),
		Redelivered: j.Redelivered, Resent: j.Resent, Running: running, Sending: cmp.Or(j.Task.Cause, j.Task.Position),
	}
}

// claim asks until an owner answers. It gives Unavailable if the process is stopping first.
func (a *attempt) claim(running bool) Answer {
	for {
		if answer := a.ask(running); answer != Unavailable || !a.pause(askAgainAfter) {
			return answer
		}
	}
}

// confirmGrant asks again about a grant that has grown old before the code could start, as it does when the
// strikes are written during an election. The worker that had the task before may have finished it meanwhile.
func (a *attempt) confirmGrant() Answer {
	if time.Since(a.grantedAt) <= freshFor || a.Task.Local && !a.Resent {
		return Granted
	}
	return a.claim(true)
}

// pause waits for d, and reports whether the runner still starts attempts.
func (a *attempt) pause(d time.Duration) bool { return wait.For(a.draining, d) }

func (a *attempt) ask(running bool) Answer {
	body, err := codec.Marshal(a.Claim(a.Runner.id, time.Now(), running))
	if err != nil {
		return Unavailable
	}
	return a.request(ClaimToken, body)
}

func (a *attempt) request(token string, body []byte) Answer {
	ctx, cancel := context.WithTimeout(a.tenures.of(a.Owner), requestTimeout)
	defer cancel()
	reply, err := a.hub.Conn.RequestWithContext(ctx, a.Owner+"."+token, body)
	if err != nil {
		return Unavailable
	}
	return Answer(reply.Data)
}

func (a *attempt) renew() {
	if a.Alive != nil {
		a.Alive()
	}
	if !a.granted.Load() {
		return
	}
	switch a.ask(true) {
	case Closed:
		a.close()
		a.cancel(durable.ErrCancelled)
	case Cancelled:
		a.cancel(durable.ErrCancelled)
	default:
	}
}

// report hands a result straight to the owner, which answers once the result is recorded and what
// follows from it is stored. With no owner, it stores the result in the intake.
func (a *attempt) report(result *mail.Result) Disposition {
	if a.NoteHealth(time.Now(), a.gates, result.Failure); a.Deliver != nil && a.Deliver(result) {
		return Acknowledge
	}
	for len(result.Output) > events.MaxInline {
		parcel, err := a.hub.Parcels.PutParcelOf(a.life, a.Task, result.Output)
		if err == nil {
			result.Output, result.Object = nil, parcel
		} else if !a.mayTryAgain() {
			return GiveBack
		}
	}
	body, err := codec.Marshal(result)
	if err != nil {
		a.log.Error("cannot encode a result", "activity", a.Task.Name, "instance", a.Task.Instance, "error", err)
		return PutOff
	}
	// An owner relies on a result coming again until it answers, and a local task has no message to see to that.
	// A parcel is deleted once it has been read, so it has one stored message.
	for a.Task.Local || result.Object != "" || a.request(ResultToken, body) != Closed {
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
		_, err := a.hub.Intake.Write(ctx, &nats.Msg{Subject: a.hub.OfInstance(hub.Result, a.Task.Instance), Data: body})
		cancel()
		if err == nil {
			break
		}
		if !a.mayTryAgain() {
			return GiveBack
		}
	}
	return Acknowledge
}

// mayTryAgain waits a moment, and reports whether the process has the time to store a result.
func (a *attempt) mayTryAgain() bool { return wait.For(a.life, askAgainAfter) }
