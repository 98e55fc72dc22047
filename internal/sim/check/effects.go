package check

import (
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/events"
)

// effects checks guarantee 3 for the commands that leave no outcome to wait for. The others are checked at rest.
type effects struct {
	owed []string
	seen map[string]bool
}

func (j *Judge) expectEffects(r *run, e *events.Event) {
	owe := func(effect string) { j.owed = append(j.owed, effect) }
	switch {
	case e.Type == events.EventSent && e.Name == script.Note.Name():
		j.expect(noteToken(e.Child, unquote(e.Input)))
	case e.Type == events.ChildCreated && e.Detached && e.Call == 0:
		owe("the start by " + e.ID())
	case e.Type == events.UpdateRequested:
		owe("the answer to " + e.Key)
	case e.Type == events.ChildCancelRequested:
		j.oweStop(r.all[e.Ref-1])
	case e.Type == events.ChildCompleted || e.Type == events.ChildFailed:
		j.seen[stopOf(r.all[e.Ref-1])] = true // there is nothing left to stop
	case e == r.end:
		for _, command := range r.open {
			if command.Type == events.ChildCreated && !command.Detached {
				j.oweStop(command)
			}
		}
		if r.over() && r.all[0].Name == events.GateName { // it has itself purged, and announces nothing
			owe("the purge of " + r.id)
		} else if r.over() {
			owe("the end of " + events.ID(e.Run, e.Position))
		}
	}
}

func (j *Judge) oweStop(child *events.Event) { j.owed = append(j.owed, stopOf(child)) }

func stopOf(child *events.Event) string { return "the order to stop " + child.Child }

// Mailed takes a message that has reached the inbox or the intake.
func (j *Judge) Mailed(m *mail.Message) {
	if r := j.byToken[tokenOf(m)]; r != nil && m.From != nil {
		r.sendings++
	}
	switch parent := m.Data.Parent; {
	case m.Type == events.ExecutionStarted && parent != nil:
		j.seen["the start by "+events.ID(parent.Run, parent.Position)] = true
	case m.Type == mail.PurgeRequested:
		j.seen["the purge of "+m.Instance] = true
	case m.Run != "" && (m.Type == events.ExecutionCancelRequested || m.Type == events.ExecutionTerminated):
		j.seen["the order to stop "+m.Instance] = true
	}
}

// Answered takes the answer to an update.
func (j *Judge) Answered(answer *events.Event) { j.seen["the answer to "+answer.Key] = true }

// Announced takes the notice of an instance's end.
func (j *Judge) Announced(status *events.Status) {
	end := "the end of " + events.ID(status.Run, status.Events)
	for _, owed := range j.owed {
		j.seen[end] = j.seen[end] || owed == end
	}
	if !j.seen[end] {
		j.Fail(Durable, "%s is announced, and is in no history", end)
	}
}

func (j *Judge) finishEffects() {
	for _, effect := range j.owed {
		if !j.seen[effect] {
			j.Fail(Effective, "%s was never sent", effect)
		}
	}
}
