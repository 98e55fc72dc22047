package durabletest

import (
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/rehearsal"
	"github.com/durajet/durajet/pkg/events"
)

const (
	// shortHistory is the length past which turns are replayed several at a time, so that the work grows no
	// faster than the history.
	shortHistory = 200
	// repeatedEvents bounds the events in all the replays of one turn.
	repeatedEvents = 20_000
)

// audit is how much of a run has been compared with a cold replay.
type audit struct {
	length    int
	inherited int  // what earlier builds wrote, whose inputs and times this one may change
	compared  int  // the length at the last comparison
	owed      bool // the code has run since
	novel     bool // and made a turn of a new kind
	queues    bool // the code has seen every input
	ended     bool
}

func (a *audit) due() bool {
	return a.owed && (a.ended || a.length <= shortHistory || a.length > a.compared+a.compared/4)
}

// note takes in a turn. Its kind is its orchestration and its commands, each named once.
func (i *Instance) note(turn history.Turn, batch []*events.Event) {
	if len(batch) == 0 {
		return
	}
	a := &i.audit
	a.length, a.ended, a.queues = batch[len(batch)-1].Position, turn.Phase.Final(), turn.Phase == events.Running
	kind, named := turn.Name, map[string]bool{}
	for _, e := range batch {
		if step := " " + string(e.Type) + " " + e.Name; e.Type.IsCommand() && !named[step] {
			kind, named[step] = kind+step, true
		}
		a.queues = a.queues && e.Type != events.TimerMoved
	}
	if len(named) > 0 || a.queues {
		a.owed, a.novel, i.hub.seen[kind] = true, a.novel || !i.hub.seen[kind], true
	}
}

// compare replays the stored run from its start, if the code has run since the last time.
func (i *Instance) compare() {
	h, a := i.hub, &i.audit
	if !a.owed {
		return
	}
	h.t.Helper()
	run, comparison := i.load(), rehearsal.Comparison{After: a.inherited, Times: 1, Queues: a.queues}
	if a.novel {
		comparison.Times = max(1, min(h.Replays, repeatedEvents/a.length))
	}
	a.compared, a.owed, a.novel = a.length, false, false
	build := rehearsal.Build{Registry: h.owner.Registry, TurnTimeout: h.TurnTimeout}
	fault, err := build.Compare(h.ctx, run.State, run.Events, comparison)
	if h.must(err); fault == nil {
		return
	}
	h.fatalf("%s is not deterministic: %s\nLook for time.Now, rand, a range over a map, or a variable outside the function. "+
		"Use ctx.Now, ctx.Rand, sorted keys or durable.SideEffect.", i, explain(fault.Block))
}

// explain spells a block out over several lines.
func explain(b *events.Block) string {
	text := (&events.Block{Reason: b.Reason, Position: b.Position}).String()
	if b.Expected != "" {
		text += "\n  the history has:    " + b.Expected + "\n  the code asked for: " + b.Actual
	}
	if b.Stack != "" {
		text += "\n" + b.Stack
	}
	return text
}
