package attempt

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/spawn"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

const (
	requestTimeout = 3 * time.Second
	askAgainAfter  = 100 * time.Millisecond
	// slotPatience is how long a task of a pack waits for a slot before it is given back for another worker.
	slotPatience = 500 * time.Millisecond
	// crowdedAfter is how long it waits before the slots that are kept for tasks yet to come are freed.
	crowdedAfter = 10 * time.Millisecond
	// stopGrace is how long a cancelled activity has to return when its process is stopping.
	stopGrace = time.Second
)

// Job is a task as it reached this process.
type Job struct {
	Task        *events.Event // a TaskScheduled
	Owner       string        // see OwnerHeader
	Parcel      string        // names the object that holds the task's input, if it is large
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
	// Crowded frees the slots that are kept for tasks yet to come. A local task has none.
	Crowded func()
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
	id        string
	ctx       context.Context
	cancel    context.CancelCauseFunc
	renewed   time.Time // under Runner.mu
	granted   atomic.Bool
	grantedAt time.Time
	closed    chan struct{} // the owner no longer wants an outcome
	close     func()
	started   bool
	progress  progress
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
		if a.settle(disposition); disposition == Acknowledge && a.Parcel != "" {
			_ = a.hub.Parcels.Delete(a.life, a.Parcel) // or else it is swept later
		}
	})
}

func (a *attempt) settle(disposition Disposition) {
	if a.Settle != nil {
		a.Settle(disposition)
	}
}

func (a *attempt) see() Disposition {
	answer := Granted
	if a.MustClaim(time.Now(), a.gates) || a.aborted.Contains(a.id) {
		answer = a.claim(false)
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
		a.grantedAt = time.Now()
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
		select { // mostly there is room, and no need of a timer
		case a.Slots <- struct{}{}:
			a.HasSlot = true
			return true
		default:
		}
		var elsewhere <-chan time.Time
		if !a.Task.Local {
			elsewhere = time.After(slotPatience)
			defer time.AfterFunc(crowdedAfter, a.Crowded).Stop() // by then this task is first in line for them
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
