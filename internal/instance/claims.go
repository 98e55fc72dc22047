package instance

import (
	"sync"
	"time"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

const (
	// listenFor is how long an owner must listen to know that no worker is running a task.
	listenFor = 2 * attempt.RenewEvery
	// silentFor is how long a holder can go unheard before its task may move. It is shorter than the lease.
	silentFor = attempt.Lease - attempt.RenewEvery
)

// Claim is a worker's question whether a task should run. One on a closed task is answered by its letter's Done.
type Claim struct {
	*attempt.Claim
	Run      string
	Position int
	Respond  func(attempt.Answer)
}

// open returns the task if the claim is for a copy of it that should run.
func (c *Claim) open(m *replay.Machine) (task *events.Event, cancelled bool) {
	if m == nil {
		return nil, false
	}
	if task, cancelled = m.Open(c.Run, c.Position); task != nil && task.Gate != nil {
		if held, _ := m.Held(task); held || c.Sending != 0 && c.Sending != m.Sending(task) {
			return nil, false
		}
	}
	return task, cancelled
}

// answer replies to a claim on a task that is open.
func (i *Instance) answer(c *Claim) (answered bool) {
	task, cancelled := c.open(i.machine)
	if task == nil {
		return false
	}
	answer := i.holders.decide(c.Claim, i.machine.Sending(task), i.Since, i.Host.Now())
	if cancelled && answer == attempt.Granted {
		answer = attempt.Cancelled
	}
	c.Respond(answer)
	return true
}

// holders remembers who runs each task, from claims and renewals, so that a task that was sent twice runs
// once. It is only memory: a new owner learns it again by listening.
type holders struct {
	mu                sync.Mutex
	current, previous map[string]holder // two generations, so that forgetting costs nothing
	rotated           time.Time
}

type holder struct {
	worker  string
	copy    uint64
	heard   time.Time
	sending int // a copy from before the task went back to its gate holds nothing
}

func (h *holders) decide(c *attempt.Claim, sending int, listeningSince, now time.Time) attempt.Answer {
	h.mu.Lock()
	defer h.mu.Unlock()
	if now.Sub(h.rotated) > silentFor {
		h.current, h.previous, h.rotated = map[string]holder{}, h.current, now
	}
	known, found := h.current[c.Task]
	if !found {
		known = h.previous[c.Task]
	}
	other := known.sending == sending && now.Sub(known.heard) < silentFor && (known.worker != c.Worker || known.copy != c.Copy)
	switch {
	case c.Running:
	case other && known.copy != 0 && known.copy < c.Copy:
		// The earlier copy stays queued until there is an outcome. Only ever dropping the later of two keeps
		// two owners from dropping both.
		return attempt.Closed
	case other:
		return attempt.Taken
	case (c.Redelivered || c.Resent) && now.Sub(listeningSince) < listenFor,
		c.Resent && c.AgeMillis < listenFor.Milliseconds():
		return attempt.Unavailable
	}
	h.current[c.Task] = holder{c.Worker, c.Copy, now, sending}
	return attempt.Granted
}
