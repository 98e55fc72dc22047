package sim

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

const (
	requestTimeout = 3 * time.Second
	askAgainAfter  = 300 * time.Millisecond
)

// attemptRun sees a task through as package attempt does.
type attemptRun struct {
	attempt.Job
	*process
	id      string
	message *taskMessage // nil for a local task
	home    *partition   // of a local task

	granted, cancelled, closed, over bool
	interrupt                        func()
}

func (p *process) begins(a *attemptRun) {
	a.process, a.id = p, a.Task.ID()
	if twin := p.attempts[a.id]; twin != nil {
		if twin.Copy != a.Copy {
			p.settle(a.message, attempt.PutOff)
		}
		return
	}
	p.attempts[a.id] = a
	a.keepLease()
	p.spawn(func() {
		disposition := a.see()
		for disposition == attempt.PutOff && a.Task.Local {
			p.sleep(attempt.RenewEvery)
			disposition = a.see()
		}
		p.tempt()
		a.over = true
		delete(p.attempts, a.id)
		p.settle(a.message, disposition)
	})
}

func (a *attemptRun) see() attempt.Disposition {
	answer := attempt.Granted
	if a.MustClaim(a.Now(), a.gates) || a.aborted[a.id] {
		answer = a.claim()
	} else if a.spared(drift) {
		a.judge.Granted(a.Task, a.now())
	}
	switch answer {
	case attempt.Closed:
		return attempt.Acknowledge
	case attempt.Taken:
		return attempt.PutOff
	case attempt.Granted:
		a.granted = true
	case attempt.Cancelled, attempt.Unavailable:
		a.cancelled = true
	}
	if result := a.runActivity(); result != nil {
		a.report(result)
	}
	return attempt.Acknowledge
}

func (a *attemptRun) claim() attempt.Answer {
	for ; ; a.sleep(askAgainAfter) {
		asked := a.now()
		answer := a.ask(false)
		if answer == attempt.Granted {
			a.judge.Granted(a.Task, asked)
		}
		if answer != attempt.Unavailable {
			a.logf("%s: the claim on copy %d of %s is %s", a.name, a.Copy, a.id, answer)
			return answer
		}
	}
}

func (a *attemptRun) ask(running bool) attempt.Answer {
	claim := a.Claim(a.name, a.Now(), running)
	return a.request(func(owner *partition, respond func(attempt.Answer)) {
		l := instance.FromClaim(claim, respond)
		if !l.Claim.MayHaveResult() {
			owner.post(claim.Instance, l)
			return
		}
		owner.start(func() {
			if owner.catchUp() {
				owner.post(claim.Instance, l)
			} else {
				l.Done(false)
			}
		})
	})
}

func (a *attemptRun) request(handle func(*partition, func(attempt.Answer))) attempt.Answer {
	a.tempt()
	owner, answer := a.anyOwner(a.Task.Instance), attempt.Unavailable
	if owner == nil {
		return answer
	}
	a.await(func(wake func()) {
		a.later(requestTimeout, wake)
		a.tell(owner.process, func() {
			handle(owner, func(given attempt.Answer) { a.tell(a.process, func() { answer = given; wake() }) })
		})
	})
	return answer
}

func (a *attemptRun) keepLease() {
	a.later(attempt.RenewEvery-a.UpTo(attempt.RenewEvery/3), func() {
		if a.over {
			return
		}
		if a.keepLease(); a.message != nil && !a.strikes(loss) {
			a.extend(a.message, attempt.Lease)
		}
		if a.granted {
			a.start(func() {
				if answer := a.ask(true); answer == attempt.Closed || answer == attempt.Cancelled {
					a.closed = a.closed || answer == attempt.Closed
					a.cancel()
				}
			})
		}
	})
}

func (p *process) abort(tasks []string) {
	for _, id := range tasks {
		if p.aborted[id] = true; p.attempts[id] != nil {
			p.attempts[id].cancel()
		}
	}
}

func (a *attemptRun) cancel() {
	if a.cancelled = true; a.interrupt != nil {
		a.interrupt()
	}
}

// runActivity plays the activity that the task's input describes. It returns nil if the owner wants no outcome.
func (a *attemptRun) runActivity() *mail.Result {
	result := &mail.Result{Instance: a.Task.Instance, Task: a.id}
	failed := func(err error) *mail.Result {
		result.Failure = events.NewFailure(err).WithStack([]byte(a.id)) // so that a checker can tell whose it is
		return result
	}
	if !a.Redelivered && !a.Task.StartBy.IsZero() && a.Now().After(a.Task.StartBy) {
		return failed(durable.ErrTooLate)
	}
	if a.cancelled {
		return failed(durable.ErrCancelled)
	}
	work, _ := events.DecodePayload[script.Work](a.Task.Input) // the script wrote it
	a.logf("%s runs copy %d of %s for %v", a.name, a.Copy, a.id, work.Takes)
	steady := a.spared(freeze, loss, echo, stall, drift)
	output, runs := a.judge.Began(a.Task, a.name, steady && a.spared(crash, usurp), steady)
	if runs > work.Fails+3 {
		work.Takes = 0 // behind a breaker, what always times out is tried for ever
	}
	limit := time.Duration(a.Task.Timeout)
	a.await(func(wake func()) {
		if a.later(work.Takes, wake); limit > 0 {
			a.later(limit, wake)
		}
		a.interrupt = func() {
			if !work.Stubborn || a.closed {
				wake()
			}
		}
	})
	switch a.judge.Ended(a.Task, a.name); {
	case a.closed:
		return nil
	case a.cancelled && !work.Stubborn:
		return failed(context.Canceled)
	case limit > 0 && limit < work.Takes:
		return failed(attempt.TimeoutError(a.Task))
	case runs <= work.Fails && work.Permanent:
		return failed(retry.Permanent(errors.New("it cannot work")))
	case runs <= work.Fails:
		return failed(errors.New("it did not work"))
	}
	result.Output = []byte(strconv.Quote(output))
	return result
}

func (a *attemptRun) report(result *mail.Result) {
	m, _ := result.Message() // its ids are the task's own
	if a.home != nil && a.deliver(m) {
		return
	}
	handOver := func(owner *partition, respond func(attempt.Answer)) {
		owner.post(m.Instance, instance.FromWorker(new(*m), respond))
	}
	for a.Task.Local || a.request(handOver) != attempt.Closed {
		if a.writeOne(intakeStream, func() error { a.toIntake(*m); return nil }) == nil {
			return
		}
		a.sleep(askAgainAfter)
	}
	a.judge.Closed(a.Task)
}

func (a *attemptRun) deliver(m *mail.Message) (recorded bool) {
	a.await(func(wake func()) {
		a.home.post(m.Instance, &instance.Letter{Message: new(*m), Done: func(ok bool) { recorded = ok; wake() }})
	})
	return recorded
}
