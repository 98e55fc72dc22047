package attempt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/spawn"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

const (
	requestTimeout = 3 * time.Second
	askAgainAfter  = 100 * time.Millisecond
	// slotPatience is how long a task of a pack waits for a slot before it is given back for another worker.
	slotPatience = 500 * time.Millisecond
	// stopGrace is how long a cancelled activity has to return when its process is stopping.
	stopGrace = time.Second
)

// Job is a task as it reached this process.
type Job struct {
	Task        *events.Event // a TaskScheduled
	Owner       string        // see OwnerHeader
	Copy        uint64
	Sent        time.Time
	Redelivered bool
	Resent      bool
	// Doubtful asks for a claim although the task looks fresh.
	Doubtful bool

	// Alive, if set, extends the lease of the message that carried the task.
	Alive func()
	// Slots bounds how many attempts run at once: each holds an element until its code has returned.
	Slots   chan struct{}
	HasSlot bool // the caller has taken this job's slot already
	// Pace, if set, times the activity, and the result asks for packs to suit.
	Pace *Pace
	// Deliver, if set, hands the result over inside the process, and reports whether it could.
	Deliver func(*mail.Result) bool
	// Settle, if set, is told what to do with the message that carried the task.
	Settle func(Disposition)
}

// Disposition is what becomes of the message that carried a task.
type Disposition int

// The dispositions. Of two for one message, the later in this list counts.
const (
	Acknowledge Disposition = iota
	GiveBack                // at once, for another worker
	PutOff                  // for later
	Leave                   // the same message came before, and that delivery settles it
)

type attempt struct {
	Job
	*Runner
	id      string
	ctx     context.Context
	cancel  context.CancelCauseFunc
	renewed time.Time // under Runner.mu
	granted atomic.Bool
	closed  chan struct{} // the owner no longer wants an outcome
	close   func()
	started bool
}

// Start takes a job, and sees it through in the background.
func (r *Runner) Start(job Job) {
	a := &attempt{Job: job, Runner: r, id: job.Task.ID(), renewed: time.Now(), closed: make(chan struct{})}
	a.close = sync.OnceFunc(func() { close(a.closed) })
	a.ctx, a.cancel = context.WithCancelCause(r.life)
	if twin := r.admit(a); twin != nil {
		a.cancel(nil)
		a.freeSlot()
		if twin.Copy == a.Copy {
			a.settle(Leave)
		} else {
			go a.settle(PutOff) // it may write
		}
		return
	}
	spawn.Go(func() {
		defer r.dismiss(a)
		defer a.cancel(nil)
		disposition := a.see()
		for disposition == PutOff && a.Task.Local && a.pause(RenewEvery) { // it has no queue to go back to
			disposition = a.see()
		}
		if !a.started {
			a.freeSlot()
		}
		a.settle(disposition)
	})
}

func (a *attempt) settle(disposition Disposition) {
	if a.Settle != nil {
		a.Settle(disposition)
	}
}

func (a *attempt) see() Disposition {
	answer := Granted
	if a.Redelivered || a.Resent || a.Doubtful || time.Since(a.Sent) > freshFor || a.aborted.Contains(a.id) {
		answer = a.claim()
	}
	switch answer {
	case Closed:
		return a.clearStrikes(Acknowledge)
	case Taken:
		a.granted.Store(false)
		return PutOff
	case Cancelled:
		a.cancel(durable.ErrCancelled)
	case Granted:
		if a.granted.Store(true); a.takeSlot() {
			return a.runInWard()
		}
	case Unavailable:
	}
	return a.forgo()
}

// forgo deals with a task whose code will not run here, because it is cancelled, there is no room, or
// the process is stopping.
func (a *attempt) forgo() Disposition {
	if a.isCancelled() {
		return a.clearStrikes(a.report(a.failed(durable.ErrCancelled)))
	}
	if !a.mayHaveBegun() {
		_ = a.writeStrikes(0) // tells the next worker that it never began
	}
	return GiveBack
}

func (a *attempt) isCancelled() bool { return errors.Is(context.Cause(a.ctx), durable.ErrCancelled) }

// mayHaveBegun reports whether this very task may have been running in a process that is gone.
func (a *attempt) mayHaveBegun() bool { return a.Redelivered || a.Task.Local && a.Resent }

func (a *attempt) takeSlot() bool {
	if !a.HasSlot && a.draining.Err() == nil {
		var elsewhere <-chan time.Time
		if !a.Task.Local {
			elsewhere = time.After(slotPatience)
		}
		select {
		case <-elsewhere:
		case a.Slots <- struct{}{}:
			a.HasSlot = true
		case <-a.draining.Done():
		case <-a.ctx.Done():
		}
	}
	return a.HasSlot
}

func (a *attempt) freeSlot() {
	if a.HasSlot {
		<-a.Slots
	}
}

// claim asks until an owner answers. It gives Unavailable if the process is stopping first.
func (a *attempt) claim() Answer {
	for {
		if answer := a.ask(false); answer != Unavailable || !a.pause(askAgainAfter) {
			return answer
		}
	}
}

// pause waits for d, and reports whether the runner still starts attempts.
func (a *attempt) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-a.draining.Done():
		return false
	}
}

func (a *attempt) ask(running bool) Answer {
	body, err := codec.Marshal(&Claim{
		Instance: a.Task.Instance, Task: a.id, Worker: a.Runner.id, Copy: a.Copy, AgeMillis: time.Since(a.Sent).Milliseconds(),
		Redelivered: a.Redelivered, Resent: a.Resent, Running: running,
	})
	if err != nil {
		return Unavailable
	}
	return a.request(ClaimToken, body)
}

func (a *attempt) request(token string, body []byte) Answer {
	reply, err := a.hub.Conn.Request(a.Owner+"."+token, body, requestTimeout)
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

// run runs the activity. With no result, the disposition says why there is none.
func (a *attempt) run(begun bool) (*mail.Result, Disposition) {
	// An attempt that began in time and lost its worker goes on, so that a dead worker is no failure.
	if !begun && !a.Task.StartBy.IsZero() && time.Now().After(a.Task.StartBy) {
		return a.failed(durable.ErrTooLate), Acknowledge
	}
	if a.isCancelled() {
		return a.failed(durable.ErrCancelled), Acknowledge
	}
	ctx := activity.WithInfo(a.ctx, activity.AttemptOf(a.Task))
	var timedOut <-chan time.Time
	if limit := time.Duration(a.Task.Timeout); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, durable.ErrAttemptTimeout)
		defer cancel()
		timedOut = time.After(limit)
	}
	// The code has a goroutine of its own, because it may ignore its context or lock its thread.
	results := make(chan *mail.Result, 1)
	a.started = true
	go a.call(ctx, results)

	var result *mail.Result
	select {
	case result = <-results:
	case <-timedOut:
		<-ctx.Done()
		return a.failed(a.timeoutError()), Acknowledge
	case <-a.closed:
		return nil, Acknowledge
	case <-a.life.Done():
		select {
		case result = <-results:
		case <-time.After(stopGrace):
			return nil, GiveBack
		}
	}
	switch {
	case result.Failure != nil && a.life.Err() != nil:
		return nil, GiveBack // stopping a worker spends no attempt
	case result.Failure != nil && errors.Is(context.Cause(ctx), durable.ErrAttemptTimeout):
		return a.failed(a.timeoutError()), Acknowledge
	default:
		return result, Acknowledge
	}
}

func (a *attempt) timeoutError() error {
	return fmt.Errorf("%w after %v: %w", durable.ErrAttemptTimeout, a.Task.Timeout, context.DeadlineExceeded)
}

func (a *attempt) call(ctx context.Context, results chan<- *mail.Result) {
	var result *mail.Result
	began := time.Now()
	defer func() {
		if value := recover(); result == nil {
			if value == nil {
				value = "the activity called runtime.Goexit"
			}
			result = a.failed(fmt.Errorf("%w: %v", durable.ErrPanicked, value))
			result.Failure = result.Failure.WithStack(debug.Stack())
			a.log.Error("activity panicked", "activity", a.Task.Name, "instance", a.Task.Instance, "stack", result.Failure.Stack)
		}
		if a.log.Enabled(ctx, slog.LevelDebug) {
			a.log.Debug("activity ran", "activity", a.Task.Name, "instance", a.Task.Instance,
				"attempt", activity.Info(ctx).Number, "failed", result.Failure != nil)
		}
		if a.Pace != nil {
			a.Pace.note(time.Since(began))
			result.Activity, result.Pack = a.Task.Name, a.Pace.Pack()
		}
		results <- result
		a.freeSlot()
	}()
	output, err := a.registry.Activity(a.Task.Name)(ctx, a.Task.Input)
	if err != nil {
		result = a.failed(err)
		return
	}
	result = &mail.Result{Instance: a.Task.Instance, Task: a.id, Output: output}
}

func (a *attempt) failed(err error) *mail.Result {
	return &mail.Result{Instance: a.Task.Instance, Task: a.id, Failure: events.NewFailure(err)}
}

// report hands a result straight to the owner, which answers once the result is recorded and what
// follows from it is stored. With no owner, it stores the result in the intake.
func (a *attempt) report(result *mail.Result) Disposition {
	if a.Deliver != nil && a.Deliver(result) {
		return Acknowledge
	}
	body, err := codec.Marshal(result)
	if err != nil {
		a.log.Error("cannot encode a result", "activity", a.Task.Name, "instance", a.Task.Instance, "error", err)
		return PutOff
	}
	// An owner relies on a result coming again until it answers, and a local task has no message to see to that.
	for a.Task.Local || a.request(ResultToken, body) != Closed {
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
		_, err := a.hub.Intake.Write(ctx, &nats.Msg{Subject: a.hub.OfInstance(hub.Result, a.Task.Instance), Data: body})
		cancel()
		if err == nil {
			break
		}
		select {
		case <-time.After(askAgainAfter):
		case <-a.life.Done():
			return GiveBack
		}
	}
	return Acknowledge
}
