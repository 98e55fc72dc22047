package orchestrator

import (
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
)

const (
	// listenFor is how long an owner must listen to know that no worker is running a task.
	listenFor = 2 * attempt.RenewEvery
	// silentFor is how long a holder can go unheard before its task may move. It is shorter than the lease.
	silentFor = attempt.Lease - attempt.RenewEvery
)

// claim is a worker's question whether a task should run.
type claim struct {
	*attempt.Claim
	run      string
	position int
	request  *nats.Msg
}

func (p *partition) ownerSubject() string { return p.hub.OfPartition(hub.Owner, p.number) }

// serveWorkers takes results and claims straight from workers, with no write in between.
func (p *partition) serveWorkers() (*nats.Subscription, error) {
	return p.hub.Conn.QueueSubscribe(p.ownerSubject()+".*", hub.Owner, func(request *nats.Msg) {
		if strings.HasSuffix(request.Subject, "."+attempt.ResultToken) {
			p.onResult(request)
		} else {
			p.onClaim(request)
		}
	})
}

// respond may fail unnoticed: a worker that hears nothing asks again.
func respond(request *nats.Msg, answer attempt.Answer) { _ = request.Respond([]byte(answer)) }

// closing answers a request once its letter is acknowledged, which lets the worker acknowledge the task.
func closing(request *nats.Msg) func(bool) {
	return func(ok bool) {
		if ok {
			respond(request, attempt.Closed)
		} else {
			respond(request, attempt.Unavailable)
		}
	}
}

func (p *partition) owns(id string) bool { return hub.PartitionOf(id, p.partitions) == p.number }

func (p *partition) onResult(request *nats.Msg) {
	result, m, err := mail.ParseResult(request.Data)
	if err != nil || !p.owns(m.Instance) {
		respond(request, attempt.Unavailable) // the intake, where it goes next, keeps a bad one with its reason
		return
	}
	p.packer.Hear(p.hub.Of(hub.Task, result.Activity), result.Pack)
	p.instances.post(m.Instance, &letter{Message: m, cause: true, done: closing(request)})
}

func (p *partition) onClaim(request *nats.Msg) {
	c := &claim{request: request}
	var err error
	if c.Claim, err = codec.Unmarshal[attempt.Claim](request.Data); err == nil {
		c.run, c.position, err = events.ParseID(c.Task)
	}
	if err != nil || events.CheckInstanceID(c.Instance) != nil || !p.owns(c.Instance) {
		respond(request, attempt.Unavailable)
		return
	}
	l := &letter{kind: claimLetter, claim: c, cause: c.Copy != 0, done: closing(request)}
	if c.Running || !c.Redelivered && !c.Resent {
		p.instances.post(c.Instance, l)
		return
	}
	go func() { // a result for the task may be stored and not yet read
		if err := p.catchUp(p.reading); err != nil {
			l.done(false)
			return
		}
		p.instances.post(c.Instance, l)
	}()
}

// answer replies to a claim on a task that is open. A closed one is answered by acknowledging its letter.
func (i *instance) answer(c *claim) (answered bool) {
	if i.machine == nil {
		return false
	}
	task, cancelled := i.machine.Open(c.run, c.position)
	if task == nil {
		return false
	}
	answer := i.holders.decide(c.Claim, i.since)
	if cancelled && answer == attempt.Granted {
		answer = attempt.Cancelled
	}
	respond(c.request, answer)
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
	worker string
	copy   uint64
	heard  time.Time
}

func newHolders() *holders { return &holders{current: map[string]holder{}, rotated: time.Now()} }

func (h *holders) decide(c *attempt.Claim, listeningSince time.Time) attempt.Answer {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.rotated) > silentFor {
		h.current, h.previous, h.rotated = map[string]holder{}, h.current, time.Now()
	}
	known, found := h.current[c.Task]
	if !found {
		known = h.previous[c.Task]
	}
	other := time.Since(known.heard) < silentFor && (known.worker != c.Worker || known.copy != c.Copy)
	switch {
	case c.Running:
	case other && known.copy != 0 && known.copy < c.Copy:
		// The earlier copy stays queued until there is an outcome. Only ever dropping the later of two keeps
		// two owners from dropping both.
		return attempt.Closed
	case other:
		return attempt.Taken
	case (c.Redelivered || c.Resent) && time.Since(listeningSince) < listenFor,
		c.Resent && c.AgeMillis < listenFor.Milliseconds():
		return attempt.Unavailable
	}
	h.current[c.Task] = holder{c.Worker, c.Copy, time.Now()}
	return attempt.Granted
}
