package attempt

import (
	"context"
	"strconv"
	"sync/atomic"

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
)

// ward keeps suspects apart within one process.
type ward struct {
	suspect chan struct{}
	// hush is set while a task has its last chance, and closed when that ends. No other task starts meanwhile.
	hush *atomic.Pointer[chan struct{}]
}

func newWard() ward {
	return ward{suspect: make(chan struct{}, 1), hush: new(atomic.Pointer[chan struct{}])}
}

// enter waits until a task with this many strikes may run. It returns nil if the task is cancelled or
// the process drains first.
func (w ward) enter(strikes int, cancelled, draining <-chan struct{}) (leave func()) {
	if strikes < suspectAfter {
		if hush := w.hush.Load(); hush != nil {
			select {
			case <-*hush:
			case <-cancelled:
				return nil
			case <-draining:
				return nil
			}
		}
		return func() {}
	}
	select {
	case w.suspect <- struct{}{}:
	case <-cancelled:
		return nil
	case <-draining:
		return nil
	}
	hush := make(chan struct{})
	if strikes == maxStrikes-1 {
		w.hush.Store(&hush)
	}
	return func() {
		w.hush.Store(nil)
		close(hush)
		<-w.suspect
	}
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
	leave := a.ward.enter(strikes, a.ctx.Done(), a.draining.Done())
	if leave == nil {
		return a.forgo()
	}
	if counted && a.writeStrikes(strikes+1) != nil {
		leave()
		return PutOff
	}
	result, disposition := a.run()
	leave()
	if result != nil {
		disposition = a.report(result)
	}
	if disposition != Acknowledge {
		_ = a.writeStrikes(strikes) // if this fails, the run counts against the task
	}
	return a.clearStrikes(disposition)
}

func (a *attempt) strikesKey() string { return "strikes." + a.id }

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
