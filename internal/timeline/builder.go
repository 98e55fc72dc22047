package timeline

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/durajet/durajet/pkg/events"
)

// maxNote keeps a row to about a line.
const maxNote = 200

type builder struct {
	history    []*events.Event
	rows       []*Row
	byPosition []*Row        // of the events that began a span
	open       map[int]*Span // by position
	blocked    int           // the position of the pause that holds, or zero
	suspended  int
}

func (b *builder) add(e *events.Event) {
	if e.Rewound && e.Type.IsOutcome() {
		b.withdraw(e.Ref)
		return
	}
	switch e.Type {
	case events.TaskScheduled:
		b.attempt(Activity, e)
	case events.ChildCreated:
		b.attempt(Child, e)
	case events.EventSent:
		b.attempt(Event, e)
	case events.UpdateRequested:
		b.begin(b.newRow(Event, "Update "+e.Name), Event, e)
	case events.Delivered, events.UpdateCompleted:
		if e.Failure != nil {
			b.close(e.Ref, Failed, e)
		} else {
			b.close(e.Ref, Done, e)
		}
	case events.PatchMarked:
		b.instant(Mark, "Patch "+e.Name, Done, e)
	case events.TimerCreated:
		b.timer(e)
	case events.TaskCompleted, events.ChildCompleted, events.TimerFired:
		b.close(e.Ref, Done, e)
	case events.TaskFailed, events.ChildFailed:
		b.close(e.Ref, Failed, e)
	case events.TimerCancelled:
		b.close(e.Ref, Cancelled, e)
	case events.TaskCancelRequested, events.ChildCancelRequested:
		b.annotate(e.Ref, "asked to cancel")
	case events.TimerMoved:
		b.move(e)
	case events.TimerRevoked:
		b.annotate(e.Ref, "cancelled by hand")
		b.close(e.Ref, Cancelled, e)
	case events.TaskHeld:
		b.pass(Held, e)
	case events.TaskAdmitted:
		b.pass(Activity, e)
	case events.RetryParked:
		b.park(e)
	case events.RetryOrdered:
		b.order(e)
	case events.RetryStopped:
		b.stop(e)
	case events.EventRaised:
		b.instant(Event, e.Name, Done, e)
	case events.ExecutionBlocked:
		b.pause(&b.blocked, "Blocked", e)
	case events.ExecutionUnblocked:
		b.close(b.blocked, Done, e)
	case events.ExecutionSuspended:
		b.pause(&b.suspended, "Suspended", e)
	case events.ExecutionResumed:
		b.close(b.suspended, Done, e)
	case events.ExecutionRewound:
		b.rewind(e)
	case events.ExecutionCompleted, events.ContinueAsNew:
		b.end(Done, e)
	case events.ExecutionFailed:
		b.end(Failed, e)
	case events.ExecutionCancelled, events.ExecutionTerminated:
		b.end(Cancelled, e)
	default:
		b.instant(Mark, title(e.Type), Done, e)
	}
}

// row returns the row of the span that began at a position, or nil.
func (b *builder) row(position int) *Row {
	if position < 1 || position >= len(b.byPosition) {
		return nil
	}
	return b.byPosition[position]
}

func (b *builder) newRow(kind Kind, name string) *Row {
	row := &Row{Kind: kind, Name: name}
	b.rows = append(b.rows, row)
	return row
}

func (b *builder) begin(row *Row, kind Kind, e *events.Event) {
	b.extend(row, &Span{Kind: kind, Position: e.Position, Attempt: e.Attempt, Start: e.Time, Due: e.FireAt})
}

func (b *builder) extend(row *Row, span *Span) {
	row.Spans, row.State, span.State = append(row.Spans, span), Open, Open
	b.byPosition[span.Position], b.open[span.Position] = row, span
}

func (b *builder) close(position int, state State, by *events.Event) {
	span := b.open[position]
	if span == nil {
		return
	}
	delete(b.open, position)
	row := b.byPosition[position]
	span.State, span.End, span.Spared, row.State = state, by.Time, by.Spared, state
	if by.Position != position {
		span.Closed = by.Position
	}
	if by.Ref == position && span.Due.IsZero() {
		row.Note = note(by)
	}
}

func (b *builder) annotate(position int, text string) {
	if b.open[position] != nil && b.open[position].Kind != Backoff {
		b.byPosition[position].Note = text
	}
}

func (b *builder) timer(e *events.Event) {
	switch call := b.row(e.Ref); {
	case call != nil && e.Attempt > 0:
		b.unpark(call, e)
		b.begin(call, Backoff, e)
	case call != nil:
		b.begin(b.newRow(Timer, "Timeout of "+call.Name), Timer, e)
	case e.Reason == events.ScheduledStart:
		b.begin(b.newRow(Timer, "Scheduled start"), Timer, e)
	default:
		b.begin(b.newRow(Timer, cmp.Or(e.Label, "Timer")), Timer, e)
	}
}

func (b *builder) move(e *events.Event) {
	span := b.open[e.Ref]
	if span == nil {
		return
	}
	if span.Due = e.FireAt; e.FireAt.After(e.Time) {
		b.annotate(e.Ref, "moved by hand")
	} else {
		b.annotate(e.Ref, "fired by hand")
	}
}

func (b *builder) instant(kind Kind, name string, state State, e *events.Event) *Row {
	row := b.newRow(kind, name)
	row.Note = note(e)
	b.begin(row, kind, e)
	b.close(e.Position, state, e)
	return row
}

// pause ends the one that holds, since a run can be blocked again for another reason.
func (b *builder) pause(holding *int, name string, e *events.Event) {
	b.close(*holding, Done, e)
	row := b.newRow(Pause, name)
	row.Note, *holding = note(e), e.Position
	b.begin(row, Pause, e)
}

func (b *builder) end(state State, e *events.Event) {
	for position := range b.open {
		b.close(position, Cancelled, e)
	}
	b.instant(Mark, title(e.Type), state, e)
}

// rewind voids what began or ended from e.Ref on. What had only ended there is open again.
func (b *builder) rewind(e *events.Event) {
	from := min(max(e.Ref, 1), e.Position)
	for _, row := range b.rows {
		for _, span := range slices.Clone(row.Spans) {
			if span.Void || span.Kind == Rewind || span.Position < from && span.Closed < from {
				continue
			}
			if span.Void = true; span.Position < from && span.Kind != Pause && b.open[span.Position] == nil {
				b.extend(row, &Span{Kind: span.Kind, Position: span.Position, Attempt: span.Attempt, Start: e.Time, Due: span.Due})
				row.Note, row.Attempts = "", cmp.Or(span.Attempt, row.Attempts)
			}
		}
	}
	b.instant(Rewind, "Rewound", Done, e).Last().Start = b.history[from-1].Time
}

// withdraw drops a span that a rewind opened again, when a fresh attempt is to take its place.
func (b *builder) withdraw(position int) {
	span, row := b.open[position], b.row(position)
	if span != nil && len(row.Spans) > 1 {
		delete(b.open, position)
		row.Spans = slices.DeleteFunc(row.Spans, func(other *Span) bool { return other == span })
		row.State = row.Last().State
	}
}

func note(e *events.Event) string {
	text := e.Reason
	switch {
	case e.Block != nil:
		text = e.Block.String()
	case e.Failure != nil:
		text = cmp.Or(text, e.Failure.Message)
	}
	return events.Clip(text, maxNote)
}

// title writes ExecutionCancelRequested as "Cancel requested".
func title(t events.Type) string {
	var text []rune
	for i, r := range strings.TrimPrefix(t.Short(), "Execution") {
		if i > 0 && unicode.IsUpper(r) {
			text, r = append(text, ' '), unicode.ToLower(r)
		}
		text = append(text, r)
	}
	return string(text)
}
