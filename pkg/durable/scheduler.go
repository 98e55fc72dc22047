package durable

import (
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// scheduler runs the branches of one run, one at a time, in an order that depends only on its inputs.
type scheduler struct {
	journal    *replay.Journal
	live       map[*coroutine]struct{}
	runnable   []*coroutine
	current    *coroutine
	conditions []condition
	frozen     bool // the orchestration's function has returned, so no more code runs
	closed     bool // the run left memory; only deferred code is still running
}

type coroutine struct {
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	queued bool
}

// signal wakes the coroutines that wait for something. They check for themselves whether it happened.
type signal struct{ waiters []*coroutine }

func (s *scheduler) spawn(body func()) {
	if s.closed {
		return
	}
	c := new(coroutine)
	c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer s.blockOnPanic()
		c.yield = yield
		body()
	})
	s.live[c] = struct{}{}
	s.enqueue(c)
}

func (s *scheduler) blockOnPanic() {
	if value := recover(); value != nil && !s.closed {
		s.journal.Fail(&events.Block{
			Reason: events.Clip(fmt.Sprint(events.Panicked+": ", value), 1<<10),
			Stack:  events.Clip(string(debug.Stack()), 8<<10),
		})
	}
}

func (s *scheduler) enqueue(c *coroutine) {
	if !c.queued {
		c.queued = true
		s.runnable = append(s.runnable, c)
	}
}

// drain runs coroutines until all of them wait.
func (s *scheduler) drain() {
	for i := 0; !s.frozen && !s.journal.Stopped() && (i < len(s.runnable) || s.wakeSatisfied()); i++ {
		c := s.runnable[i]
		c.queued, s.current = false, c
		if _, alive := c.resume(); !alive {
			delete(s.live, c)
		}
		s.current = nil
	}
	s.runnable = s.runnable[:0]
}

// listen makes sig wake the current coroutine.
func (s *scheduler) listen(sig *signal) {
	if n := len(sig.waiters); n == 0 || sig.waiters[n-1] != s.current {
		sig.waiters = append(sig.waiters, s.current)
	}
}

func (s *scheduler) notify(sig *signal) {
	if s.closed {
		return
	}
	for _, c := range sig.waiters {
		s.enqueue(c)
	}
	sig.waiters = sig.waiters[:0]
}

// park pauses the current coroutine until a signal wakes it. When the run leaves memory instead, the
// coroutine exits by Goexit, which no recover can swallow.
func (s *scheduler) park() {
	if !s.closed && s.current == nil {
		panic("durable: waited outside the orchestration's own branches; use durable.Go")
	}
	if s.closed || !s.current.yield(struct{}{}) {
		runtime.Goexit()
	}
}

// haltIfStopped keeps code that has diverged, or has been given up on, from running on.
func (s *scheduler) haltIfStopped() {
	for !s.closed && s.current != nil && s.journal.Stopped() {
		s.park()
	}
}

// Close implements replay.Program.
func (s *scheduler) Close() {
	s.closed = true
	if len(s.live) == 0 {
		return
	}
	// Deferred code may hang, and iter.Pull repeats a Goexit in its caller: hence goroutines that can be lost.
	go func() {
		for c := range s.live {
			stopped := make(chan struct{})
			go func() {
				defer close(stopped)
				c.stop()
			}()
			<-stopped
		}
	}()
}
