package check

import (
	"slices"
	"time"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
)

// ledger is every history as it was stored. It checks guarantee 2 as it grows.
type ledger struct {
	ids     []string
	current map[string]*run
	lives   map[string]*life // by first run
}

// life is an instance from its start to its end, through any continue-as-new.
type life struct {
	id       string
	notes    []string // that it has been given
	recorded map[string]bool
	admitted []time.Time // when a gate let its latest tasks go
}

type run struct {
	*life
	all, standing []*events.Event // the second leaves out what a rewind made void
	awaited       []string
	view
}

// view is what the standing events add up to.
type view struct {
	open               []*events.Event // commands with no outcome
	fireAt             map[int]time.Time
	parent             *events.Parent
	end                *events.Event
	blocked, suspended bool
}

// Turn is one that has been stored.
type Turn struct {
	Instance string
	Events   []*events.Event
	NewRun   bool
	Awaited  []string
	Mended   bool // its writer has the build with no bugs
}

func (r *run) name() string { return r.all[0].Run }

func (r *run) over() bool { return r.end != nil && r.end.Type != events.ContinueAsNew }

func (r *run) opened(position int) *events.Event {
	if at := slices.IndexFunc(r.open, func(e *events.Event) bool { return e.Position == position }); at >= 0 && r.end == nil {
		return r.open[at]
	}
	return nil
}

// Stored takes a turn.
func (j *Judge) Stored(t Turn) {
	if t.NewRun {
		j.begin(t.Instance, t.Events[0])
	}
	r := j.current[t.Instance]
	if r == nil {
		j.Fail(OneHistory, "%s has a turn and no start", t.Instance)
		return
	}
	rewinding := false
	for _, e := range t.Events {
		j.Counts[e.Type.Short()]++
		if j.checkPlace(r, e); j.Violation != nil {
			return
		}
		rewinding = rewinding || e.Type == events.ExecutionRewound
		j.checkOutcome(r, e, rewinding)
		j.checkTimer(r, e)
		j.checkRate(r, e)
		j.checkBlock(e, t.Mended)
		j.noteRecorded(r, e, rewinding)
		r.add(e)
		j.expectEffects(r, e)
	}
	if len(t.Events) == 0 {
		return
	}
	r.awaited = t.Awaited
	j.widenQuestions(r.id)
	if j.checkNotes(r); r.end != nil {
		j.replayCold(r)
	}
}

func (j *Judge) begin(id string, started *events.Event) {
	old, next := j.current[id], new(run)
	if !slices.Contains(j.ids, id) {
		j.ids = append(j.ids, id)
	}
	first := started.Run
	if started.Lineage != nil {
		first = started.Lineage.FirstRun
	}
	switch next.life = j.lives[first]; {
	case next.life == nil && old != nil && !old.over():
		j.Fail(OneHistory, "run %s replaces %s, which has not ended", started.Run, id)
	case next.life != nil && (old == nil || old.life != next.life || old.over() || started.Lineage == nil || old.name() == started.Run):
		j.Fail(OneHistory, "the start %s of %s is stored a second time", first, id)
	}
	if next.life == nil {
		next.life = &life{id: id, recorded: map[string]bool{}}
		j.lives[first] = next.life
		j.takesEffect(next.life, first)
		if started.Parent != nil {
			j.noteTick(id)
		}
	}
	j.current[id] = next
}

// Purged takes the request that has put a tombstone in place of a history.
func (j *Judge) Purged(request *mail.Message) {
	r := j.current[request.Instance]
	if r == nil || !r.over() {
		j.Fail(OneHistory, "%s is purged before it has ended", request.Instance)
		return
	}
	j.Counts["Purged"]++
	j.takesEffect(r.life, request.Data.Reason)
	j.forgetNotes(request.Instance)
	delete(j.current, request.Instance)
	j.widenQuestions(request.Instance)
}

func (j *Judge) checkPlace(r *run, e *events.Event) {
	switch last := len(r.all) - 1; {
	case e.Position != len(r.all)+1 || last >= 0 && e.Run != r.name():
		j.Fail(OneHistory, "%s has %s after %d events", r.id, e.ID(), len(r.all))
	case last >= 0 && e.Time.Before(r.all[last].Time):
		j.Fail(OneHistory, "the clock of %s runs backwards at %s", r.id, e.ID())
	case r.end != nil && (e.Type != events.ExecutionRewound || r.end.Type != events.ExecutionFailed):
		j.Fail(OneHistory, "%s has %s after its end", r.id, e.ID())
	}
}

func (r *run) add(e *events.Event) {
	if r.all = append(r.all, e); e.Type == events.ExecutionRewound {
		r.standing, r.view = slices.DeleteFunc(r.standing, func(earlier *events.Event) bool { return earlier.Position >= e.Ref }), view{}
		for _, earlier := range r.standing {
			r.apply(earlier)
		}
	}
	r.standing = append(r.standing, e)
	r.apply(e)
}

func (v *view) apply(e *events.Event) {
	if e.Type.IsOutcome() || e.Type == events.TimerCancelled {
		v.open = slices.DeleteFunc(v.open, func(command *events.Event) bool { return command.Position == e.Ref })
	}
	switch e.Type {
	case events.ExecutionStarted:
		v.parent, v.fireAt = e.Parent, map[int]time.Time{}
	case events.ExecutionRewound:
		v.parent = e.Parent
	case events.TaskScheduled, events.ChildCreated, events.EventSent, events.TimerCreated:
		v.open, v.fireAt[e.Position] = append(v.open, e), e.FireAt
	case events.TimerMoved:
		v.fireAt[e.Ref] = e.FireAt
	case events.ExecutionBlocked, events.ExecutionUnblocked:
		v.blocked = e.Type == events.ExecutionBlocked
	case events.ExecutionSuspended, events.ExecutionResumed:
		v.suspended = e.Type == events.ExecutionSuspended
	case events.ExecutionCompleted, events.ExecutionFailed, events.ExecutionCancelled, events.ExecutionTerminated, events.ContinueAsNew:
		v.end = e
	default:
	}
}

// Timers lists an instance's pending timers.
func (j *Judge) Timers(id string) []*events.Event {
	r := j.current[id]
	if r == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.open), func(e *events.Event) bool { return e.Type != events.TimerCreated })
}

// checkTimer is guarantee 5. That a timer fires at all is checked at rest.
func (j *Judge) checkTimer(r *run, e *events.Event) {
	if e.Type != events.TimerFired {
		return
	}
	switch due := r.fireAt[e.Ref]; {
	case r.opened(e.Ref) == nil:
		j.Fail(Punctual, "%s fires timer %d, which is not pending", e.ID(), e.Ref)
	case e.Time.Before(due) || j.now().Add(j.skew).Before(due):
		j.Fail(Punctual, "%s fires timer %d %v early", e.ID(), e.Ref, due.Sub(j.now()))
	}
}
