package timeline

import (
	"cmp"
	"strings"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

func (b *builder) attempt(kind Kind, e *events.Event) {
	row := b.row(e.Call)
	if row == nil {
		row = b.newRow(kind, e.Name)
	}
	b.unpark(row, e)
	row.Child, row.Attempts, row.MaxAttempts, row.Local = e.Child, e.Attempt, e.MaxAttempts, e.Local
	if e.Gate.Limited() {
		kind = Held
	}
	b.begin(row, kind, e)
}

// pass moves an attempt to the other side of its gate. A side on which it spent no time leaves no span.
func (b *builder) pass(to Kind, e *events.Event) {
	span, row := b.open[e.Ref], b.row(e.Ref)
	if span == nil {
		return
	}
	if span.Kind == Held && to != Held && e.Time.After(span.Start) {
		span.State, span.End, span.Closed = Done, e.Time, e.Position
		b.extend(row, &Span{Position: span.Position, Attempt: span.Attempt, Start: e.Time})
	}
	b.open[e.Ref].Kind, b.open[e.Ref].Probe = to, e.Spared // a task that is sent back has not run
}

func (b *builder) park(e *events.Event) {
	row, kind := b.row(e.Ref), Parked
	if e.Reason == replay.PausedByOperator {
		kind = Paused
	}
	if row != nil {
		b.extend(row, &Span{Kind: kind, Position: e.Position, Start: e.Time})
	}
}

// unpark ends a wait for an operator, which no event refers back to.
func (b *builder) unpark(row *Row, by *events.Event) {
	if len(row.Spans) > 0 && (row.Last().Kind == Parked || row.Last().Kind == Paused) {
		b.close(row.Last().Position, Done, by)
	}
}

// stop ends a call, whatever becomes of an attempt that is still out.
func (b *builder) stop(e *events.Event) {
	row := b.row(e.Ref)
	if row == nil {
		return
	}
	b.unpark(row, e)
	if b.open[e.Ref] != nil {
		b.close(e.Ref, Cancelled, e)
		row.Note = ""
	}
	if e.Reason == replay.Supplied {
		row.State, row.Note = Done, e.Reason
	} else {
		row.State, row.Note = Failed, strings.TrimSuffix(e.Reason+": "+row.Note, ": ")
	}
}

var orders = map[events.RetryAction]string{
	events.RetryNow: "Retry", events.RetryPause: "Pause", events.RetryResume: "Resume",
	events.RetryGiveUp: "Give up", events.RetrySupply: "Supply the result of",
}

func (b *builder) order(e *events.Event) {
	b.instant(Mark, cmp.Or(orders[events.RetryAction(e.Reason)], e.Reason)+" "+e.Name, Done, e).Note = "by an operator"
}
