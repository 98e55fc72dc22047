package check

import (
	"fmt"
	"slices"

	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/events"
)

// Need is what an instance at rest waits for.
type Need int

// The needs.
const (
	Build Need = iota
	Resume
	Note
	Operator
	Others // its children, or those of a schedule
)

// Wait is an instance and one thing that it needs.
type Wait struct {
	Instance string
	For      Need
}

func (j *Judge) unfinished(gates bool) (runs []*run) {
	for _, id := range j.ids {
		if r := j.current[id]; r != nil && !r.over() && (r.all[0].Name == events.GateName) == gates {
			runs = append(runs, r)
		}
	}
	return runs
}

// Restless returns what the engine has yet to do by itself, or nil. It must do all of that, also for a
// blocked instance and beside one.
func (j *Judge) Restless() *Violation {
	for _, r := range j.unfinished(false) {
		if r.end != nil {
			return &Violation{Effective, r.id + " has not continued as new"}
		}
		for _, e := range r.open {
			if e.Type == events.ChildCreated && !e.Detached && j.isServed(e) {
				continue
			}
			return &Violation{Effective, fmt.Sprintf("%s %s of %s has no outcome", e.Type.Short(), e.ID(), r.id)}
		}
	}
	return nil
}

// isServed reports whether the child of a call has started and not ended.
func (j *Judge) isServed(call *events.Event) bool {
	child := j.current[call.Child]
	return child != nil && !child.over() && child.parent != nil && child.parent.Run == call.Run && child.parent.Position == call.Position
}

// Waits lists what the instances need that have not ended, when nothing is Restless.
func (j *Judge) Waits() (waits []Wait) {
	for _, r := range j.unfinished(false) {
		need := func(n Need) { waits = append(waits, Wait{r.id, n}) }
		switch {
		case r.suspended:
			need(Resume)
		case r.blocked:
			need(Build)
		case slices.Contains(r.awaited, script.Note.Name()):
			need(Note)
		case slices.ContainsFunc(r.standing, func(e *events.Event) bool { return e.Type == events.RetryParked }):
			need(Operator)
		default:
			need(Others)
		}
	}
	if len(waits) > 0 && !slices.ContainsFunc(waits, func(w Wait) bool { return w.For != Others }) {
		j.Fail(Ends, "%s waits for nothing", waits[len(waits)-1].Instance)
	}
	return waits
}

// Gates lists the gates that have not ended.
func (j *Judge) Gates() (ids []string) {
	for _, r := range j.unfinished(true) {
		ids = append(ids, r.id)
	}
	return ids
}
