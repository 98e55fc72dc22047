package attempt

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// A strike is a run of a task that began and never ended, because its process died. A task that kills
// its worker gives one to every task beside it, so tasks with many strikes are kept apart until the
// guilty one is found.
const (
	maxStrikes   = 5
	suspectAfter = 3 // with this many, a task runs with no other suspect
	hushFor      = 10 * time.Second
)

// ward keeps suspects apart within one process.
type ward struct {
	suspect chan struct{}
	// hush is set while a task has its last chance. No other task starts until it is done.
	hush *atomic.Pointer[context.Context]
}

func newWard() ward {
	return ward{suspect: make(chan struct{}, 1), hush: new(atomic.Pointer[context.Context])}
}

// enter admits a task with this many strikes. It returns nil for a suspect if another one runs on.
func (w ward) enter(strikes int) (leave func()) {
	if strikes < suspectAfter {
		return func() {}
	}
	select {
	case w.suspect <- struct{}{}:
	case <-time.After(RenewEvery):
		return nil
	}
	hush, lift := context.WithTimeout(context.Background(), hushFor)
	if strikes == maxStrikes-1 {
		w.hush.Store(&hush)
	}
	return func() {
		w.hush.Store(nil)
		lift()
		<-w.suspect
	}
}

// awaitQuiet waits out a suspect's last chance. It reports false if the task is cancelled or the process drains first.
func (a *attempt) awaitQuiet() bool {
	hush := a.ward.hush.Load()
	if hush == nil {
		return true
	}
	select {
	case <-(*hush).Done():
		return true
	case <-a.ctx.Done():
	case <-a.draining.Done():
	}
	return false
}

// runInWard runs the activity, counting strikes, and reports the result. A first delivery writes nothing.
func (a *attempt) runInWard() Disposition {
	strikes, counted := 0, a.mayHaveBegun()
	if counted {
		var err error
		if strikes, err = a.readStrikes(); err != nil {
			return PutOff
		}
	}
	if strikes >= maxStrikes {
		return a.clearStrikes(a.report(a.failed(retry.Permanent(durable.ErrKilledWorker))))
	}
	if !a.awaitQuiet() {
		return a.forgo()
	}
	leave := a.ward.enter(strikes)
	if leave == nil {
		return PutOff
	}
	if counted && a.writeStrikes(strikes+1) != nil {
		leave()
		return PutOff
	}
	result, disposition := a.run(strikes > 0)
	leave()
	if result != nil {
		if disposition = a.report(result); disposition == Acknowledge && result.Failure == nil {
			a.progress.clear()
		}
	}
	if disposition != Acknowledge {
		_ = a.writeStrikes(strikes) // if this fails, the run counts against the task
	}
	return a.clearStrikes(disposition)
}

// StrikesKeys begins the keys of strikes in the hub's state. The task's id follows.
const StrikesKeys = "strikes."

func (a *attempt) strikesKey() string { return StrikesKeys + a.id }

func (a *attempt) readStrikes() (int, error) {
	value, _, err := a.hub.State.Get(a.life, a.strikesKey())
	if value == nil {
		return 1, err // the first delivery
	}
	strikes, _ := strconv.Atoi(string(value))
	return strikes, nil
}

func (a *attempt) writeStrikes(strikes int) error {
	return a.writeState(a.hub.State.Put(a.strikesKey(), []byte(strconv.Itoa(strikes))))
}

// clearStrikes forgets the strikes of a task that is over, and passes its disposition on.
func (a *attempt) clearStrikes(disposition Disposition) Disposition {
	if disposition == Acknowledge && a.mayHaveBegun() {
		_ = a.writeState(a.hub.State.Delete(a.strikesKey())) // nothing reads the key again
	}
	return disposition
}

func (a *attempt) writeState(msg *nats.Msg) error {
	ctx, cancel := context.WithTimeout(context.Background(), stream.Timeout)
	defer cancel()
	_, err := a.hub.State.Write(ctx, msg)
	return err
}
