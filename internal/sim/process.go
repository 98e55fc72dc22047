package sim

import (
	"errors"
	"time"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/instance"
)

// process is an orchestrator or a worker, from its start to its crash.
type process struct {
	*world
	name   string
	skew   time.Duration
	dead   bool
	thaw   time.Duration
	landed [streams]time.Duration // when its latest write to each stream arrives

	engine *instance.Process // of an orchestrator
	mended bool
	gates  *gate.Views

	attempts map[string]*attemptRun
	aborted  map[string]bool
}

type stream int

const (
	intakeStream stream = iota
	inboxStream
	historyStream
	taskStream
	timerStream
	rejectedStream
	streams
)

var errTimeout = errors.New("no answer from NATS")

// Now is the process's own clock.
func (p *process) Now() time.Time { return p.now().Add(p.skew) }

func (p *process) frozen() bool { return p.thaw > p.elapsed }

// later does something after a while, once the process is awake, and never if it has crashed.
func (p *process) later(d time.Duration, do func()) { p.plan(p, d, do) }

func (p *process) spawn(job func()) { p.later(0, func() { p.start(job) }) }

// await pauses the current fiber until the first call of wake.
func (p *process) await(begin func(wake func())) {
	f, woken := p.current, false
	begin(func() {
		if !woken {
			woken = true
			p.later(0, func() { p.run(f) })
		}
	})
	p.park()
}

func (p *process) sleep(d time.Duration) {
	f := p.current
	p.later(d, func() { p.run(f) })
	p.park()
}

// poll waits until a condition holds.
func (p *process) poll(holds func() bool) {
	for wait := time.Millisecond; !holds(); wait = min(2*wait, 500*time.Millisecond) {
		p.sleep(wait)
	}
}

// read asks a stream's leader. The answer may be long out of date when it comes.
func (p *process) read(ask func()) error {
	p.tempt()
	p.sleep(p.latency())
	ask()
	p.sleep(p.latency())
	if p.tempt(); p.strikes(loss) {
		return errTimeout
	}
	return nil
}

// batch is messages that are stored in order.
type batch struct {
	stream stream
	count  int
	store  func(k int) error
}

// write stores batches side by side, and waits for all of them.
func (p *process) write(batches ...batch) (err error) {
	p.tempt()
	p.await(func(wake func()) {
		open := 1
		done := func(failure error) {
			if err, open = errors.Join(err, failure), open-1; open == 0 {
				wake()
			}
		}
		for _, b := range batches {
			if b.count > 0 {
				open++
				p.publish(b, done)
			}
		}
		done(nil)
	})
	p.tempt()
	return err
}

func (p *process) writeOne(to stream, store func() error) error {
	return p.write(batch{to, 1, func(int) error { return store() }})
}

// publish puts a batch on the wire, where it outlives its process. What one process sends to one stream
// keeps its order. After a timeout, any leading part of the batch is stored, or will be.
func (p *process) publish(b batch, done func(error)) {
	way, timesOut := p.latency(), p.strikes(loss)
	if timesOut {
		b.count = p.IntN(b.count + 1)
		way = max(way, p.Span())
		p.logf("%s: a write times out; %d of its messages land in %v", p.name, b.count, way)
		p.after(p.Span(), func() { done(errTimeout) })
	}
	p.landed[b.stream] = max(p.landed[b.stream], p.elapsed+way)
	p.after(p.landed[b.stream]-p.elapsed, func() {
		var err error
		for k := 0; k < b.count && err == nil; k++ {
			err = b.store(k)
		}
		if !timesOut {
			p.after(p.latency(), func() { done(err) })
		}
	})
}

// tell carries a message that nothing stores: late, twice or never.
func (w *world) tell(to *process, hear func()) {
	if w.strikes(loss) {
		return
	}
	if to.later(w.latency(), hear); w.strikes(echo) {
		to.later(w.Span(), hear)
	}
}

func (w *world) broadcast(hear func(*process)) {
	for _, p := range w.processes {
		w.tell(p, func() { hear(p) })
	}
}
