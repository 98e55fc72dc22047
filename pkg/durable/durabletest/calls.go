package durabletest

import (
	"context"
	"encoding/json"
	"time"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// callee is an activity, or an orchestration as a child.
type callee struct {
	name  string
	child bool
}

type fake struct {
	held    bool
	binding durable.Binding     // of an activity
	child   func(*call) outcome // of a child that is not held
}

// call is an attempt as a worker, or a child, has it.
type call struct {
	callee
	input           json.RawMessage
	caller, childID string
	at              time.Time
	task            *events.Event  // of an activity
	parent          *events.Parent // of a child

	faked, held, released, cancelled bool
}

type outcome struct {
	output json.RawMessage
	err    error
}

// outcomeKey brings a test's outcome to the code of a held activity, so that it passes the interceptors.
type outcomeKey struct{}

func (h *Hub) fakeActivity(name string, f fake) {
	h.fakes[callee{name, false}] = f
	h.owner.Registry.Replace(f.binding)
}

func (h *Hub) record(id string, c *call) {
	f, faked := h.fakes[c.callee]
	c.at, c.faked, c.held = h.now, faked, f.held
	h.calls[id], h.made = c, append(h.made, c)
}

func (h *Hub) dispatch(task *events.Event) {
	if h.calls[task.ID()] != nil {
		return
	}
	c := &call{callee: callee{name: task.Name}, input: task.Input, caller: task.Instance, task: task}
	switch h.record(task.ID(), c); {
	case !c.held:
		h.work = append(h.work, func() {
			h.t.Helper()
			if c.cancelled {
				h.report(c, nil, events.NewFailure(durable.ErrCancelled))
				return
			}
			h.runActivity(h.ctx, c, h.owner.Registry.Activity(c.name))
		})
	case task.Timeout > 0:
		h.alarms.set(c, h.now.Add(time.Duration(task.Timeout)), func() {
			c.cancelled = true
			h.report(c, nil, events.NewFailure(attempt.TimeoutError(task)))
		})
	}
}

func (h *Hub) release(c *call, given outcome) {
	h.t.Helper()
	switch {
	case !c.held:
		h.fatalf("this call of %s is not held: use Hold or HoldChild before it is made", c.name)
	case c.released:
		h.fatalf("this call of %s has had its outcome", c.name)
	case c.child:
		h.endChild(c, given)
	case h.fakes[c.callee].held:
		h.runActivity(context.WithValue(h.ctx, outcomeKey{}, given), c, h.owner.Registry.Activity(c.name))
	default: // it has been faked since
		h.report(c, given.output, given.failure())
	}
	c.released = true
	h.alarms.clear(c)
	h.settle()
}

func (o outcome) failure() *events.Failure {
	if o.err == nil {
		return nil
	}
	return events.NewFailure(o.err)
}

func (h *Hub) runActivity(ctx context.Context, c *call, code durable.ActivityFunc) {
	h.t.Helper()
	if code == nil {
		h.fatalf("%s calls activity %s, which has no code: give New its Bind, or use Fake or Hold before the call", h.instances[c.caller], c.name)
	}
	info := activity.AttemptOf(c.task)
	if h.progress[info.IdempotencyKey] == nil {
		h.progress[info.IdempotencyKey] = new(progress)
	}
	ctx, cancel := context.WithCancel(activity.WithProgress(activity.WithInfo(ctx, info), h.progress[info.IdempotencyKey]))
	defer cancel()
	var result mail.Result
	ended := make(chan struct{})
	go func() {
		returned := false
		defer func() {
			if value := recover(); !returned {
				result.Failure = attempt.PanicFailure(value)
			}
			close(ended)
		}()
		output, err := code(ctx, c.input)
		result.Output, result.Failure, returned = output, outcome{err: err}.failure(), true
	}()
	select {
	case <-ended:
		h.report(c, result.Output, result.Failure)
	case <-time.After(h.ActivityTimeout):
		h.fatalf("activity %s has run for %v of real time, during which the hub's clock stands still. "+
			"To test an activity that is slow or hangs, use Hold.", c.name, h.ActivityTimeout)
	}
}

func (h *Hub) report(c *call, output json.RawMessage, failure *events.Failure) {
	m, err := (&mail.Result{Instance: c.caller, Task: c.task.ID(), Output: output, Failure: failure}).Message()
	h.must(err)
	h.post(c.caller, &instance.Letter{Message: m, At: h.now})
}

// toFakeChild notes a message from a parent, and reports whether it is for a child that does not really exist.
func (h *Hub) toFakeChild(m *mail.Message) bool {
	c := h.calls[m.Run]
	switch {
	case m.Type == events.ExecutionStarted && c == nil:
		parent := m.Data.Parent
		if parent == nil {
			return false
		}
		c = &call{callee: callee{m.Data.Name, true}, input: m.Data.Input, caller: parent.Instance, childID: m.Instance, parent: parent}
		if h.record(m.Run, c); c.faked && m.From != nil {
			h.mail(mail.Of(replay.Receipt(m.From, nil)))
		}
		if code := h.fakes[c.callee].child; code != nil {
			h.work = append(h.work, func() { h.endChild(c, code(c)) })
		}
	case c == nil:
		return false
	case m.Type == events.ExecutionCancelRequested || m.Type == events.ExecutionTerminated:
		c.cancelled = true
	case m.Type != events.ExecutionStarted:
		return false
	}
	return c.faked
}

func (h *Hub) endChild(c *call, o outcome) {
	if !c.parent.Detached {
		h.mail(mail.Of(replay.ChildOutcome(c.parent, o.output, o.failure())))
	}
}

// progress is what the attempts of one call have saved.
type progress struct{ saved json.RawMessage }

func (p *progress) Load(context.Context) (json.RawMessage, error) { return p.saved, nil }

func (p *progress) Save(_ context.Context, saved json.RawMessage) error {
	p.saved = saved
	return nil
}
