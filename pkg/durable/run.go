package durable

import (
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"

	"github.com/durajet/durajet/pkg/events"
)

// run is the replay.Program of one run of an orchestration.
type run struct {
	scheduler
	registry *Registry
	body     func(*Context, json.RawMessage) (json.RawMessage, error)
	root     scope
	mail     mailbox
	pending  map[int]receiver // by the position of the command
	opening  int              // the code begins at this input, so that it finds the carried events in their queues
	inputs   int
	ticks    int
	timers   int // the author's own, which keep a run from completing
	ending   *ending
	logger   *slog.Logger
	random   *rand.Rand
	ids      int
	skipped  string // names the author's function that is running, if replay will not call it

	tags        map[string]string
	status      customStatus
	patches     map[string]bool
	queries     map[string]handler
	updates     map[string]updateHandler
	updating    int
	failures    failures
	undone      map[callKey][]*events.Event
	compensated bool
}

// receiver waits for what becomes of a command.
type receiver interface{ receive(input *events.Event) }

// ending is the final command, decided when the orchestration's function returns.
type ending struct {
	kind events.Type
	data events.Data
}

// Deliver implements replay.Program.
func (r *run) Deliver(input *events.Event) {
	defer r.blockOnPanic() // a policy's Handle runs here, outside any branch
	switch r.inputs++; input.Type {
	case events.ExecutionStarted:
		r.start(input)
	case events.UpdateRequested:
		r.update(input)
	case events.EventRaised:
		r.notify(r.mail.add(input, r.tick()))
	case events.ExecutionCancelRequested:
		r.root.cancel(r)
	default:
		if waiter := r.pending[input.Ref]; waiter != nil {
			if input.Type.IsOutcome() {
				delete(r.pending, input.Ref)
			}
			waiter.receive(input)
		}
	}
	if r.inputs >= r.opening {
		r.drain()
	}
}

func (r *run) start(started *events.Event) {
	if r.tags = started.Tags; started.Lineage != nil {
		r.opening = 1 + started.Lineage.Carried
	}
	r.spawn(func() {
		ctx := &Context{run: r, scope: &r.root}
		if !started.FireAt.IsZero() {
			if err := ctx.timer(events.Data{FireAt: started.FireAt, Reason: events.ScheduledStart}).Await(ctx); err != nil {
				r.root.cancel(r) // an operator may have cancelled only the timer
				r.end(nil, err)
				return
			}
		}
		r.end(r.body(ctx, r.open(started.Input)))
	})
}

func (r *run) end(output json.RawMessage, err error) {
	next, continues := errors.AsType[*continuation](err)
	switch {
	case continues:
		r.ending = &ending{events.ContinueAsNew, events.Data{Input: next.input, Version: next.version}}
	case err == nil:
		r.ending = &ending{events.ExecutionCompleted, events.Data{Output: output}}
	case r.root.cancelled && errors.Is(err, ErrCancelled):
		r.ending = &ending{events.ExecutionCancelled, events.Data{Failure: events.NewFailure(err)}}
	default:
		r.ending = &ending{events.ExecutionFailed, events.Data{Failure: events.NewFailure(err), Cause: r.failures.causeOf(err)}}
		if r.compensated {
			r.ending.data.Reason = events.Compensated
		}
	}
	r.frozen = true
}

// Settle implements replay.Program.
func (r *run) Settle() {
	end := r.ending
	if end == nil || end.kind == events.ExecutionCompleted && r.timers > 0 {
		return
	}
	if end.kind == events.ContinueAsNew {
		end.data.Carried = r.mail.unread()
	} else {
		end.data.Unread = r.Queues().Unread
	}
	// The function may have returned in a step that was only replayed, so this is the time to encode.
	end.data.Input, end.data.Output, end.data.CustomStatus = r.seal(end.data.Input), r.seal(end.data.Output), r.TakeStatus()
	r.issue(end.kind, end.data)
}

// issue records a command, or matches it on replay.
func (r *run) issue(kind events.Type, data events.Data) *events.Event {
	r.mustReplay()
	if r.closed {
		return &events.Event{Type: kind, Data: data}
	}
	command := r.journal.Issue(kind, data)
	r.haltIfStopped()
	return command
}

// liveOnly runs a function of the author's that replay skips.
func (r *run) liveOnly(what string, code func()) {
	r.mustReplay()
	r.skipped = what
	defer func() { r.skipped = "" }()
	code()
}

// mustReplay refuses to change the run from code that replay skips, because replay would miss the change.
func (r *run) mustReplay() {
	if r.skipped != "" {
		panic("durable: " + r.skipped + " used the orchestration's context")
	}
}

// recorded returns the next command in the history if it is of this kind and about ref.
func (r *run) recorded(kind events.Type, ref int) *events.Event {
	if next := r.journal.Peek(); !r.closed && next != nil && next.Type == kind && next.Ref == ref {
		return next
	}
	return nil
}

// tick numbers the things that happen in a run, so that a race has one winner.
func (r *run) tick() int {
	r.ticks++
	return r.ticks
}
