package sim

import (
	"time"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/pkg/events"
)

// taskMessage is a message of the task stream, with what its consumer knows of it.
type taskMessage struct {
	attempt.Job
	acknowledged bool
	leasedUntil  time.Duration
}

func (w *world) enqueue(task *events.Event, resent bool) {
	w.revision++
	w.unsettled++
	w.logf("task %s.%d is queued as copy %d (resent: %v)", task.Run, task.Position, w.revision, resent)
	w.offer(&taskMessage{Job: attempt.Job{Task: task, Copy: w.revision, Sent: w.now(), Resent: resent}})
}

// offer delivers a message whose lease is over.
func (w *world) offer(m *taskMessage) {
	if m.acknowledged || m.leasedUntil > w.elapsed {
		return
	}
	w.extend(m, attempt.Lease)
	if worker := w.pick(false); worker != nil {
		job := m.Job
		if m.Redelivered = true; !w.strikes(loss) {
			worker.later(w.latency(), func() { worker.begins(&attemptRun{Job: job, message: m}) })
		}
	}
}

func (w *world) extend(m *taskMessage, d time.Duration) {
	m.leasedUntil = w.elapsed + d
	w.after(d, func() { w.offer(m) })
}

// settle carries a worker's word on a message to the server, unless it is lost.
func (w *world) settle(m *taskMessage, disposition attempt.Disposition) {
	if m == nil || disposition == attempt.Leave || w.strikes(loss) {
		return
	}
	w.after(w.latency(), func() {
		if disposition != attempt.Acknowledge {
			w.extend(m, attempt.Lease)
		} else if !m.acknowledged {
			m.acknowledged = true
			w.unsettled--
		}
	})
}
