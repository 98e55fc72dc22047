package timeline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/internal/timeline"
	"github.com/durajet/durajet/pkg/events"
)

type (
	event = events.Event
	data  = events.Data
)

func at(second int) time.Time { return time.Unix(int64(second), 0) }

// draw gives the event at position n the time n, and writes each row as a line.
func draw(history ...*event) (lines []string) {
	history = append([]*event{{Type: events.ExecutionStarted}}, history...)
	for i, e := range history {
		e.Position, e.Time = i+1, at(i+1)
	}
	for _, row := range timeline.Rows(history)[1:] {
		line := fmt.Sprintf("%s %s %s:", row.State, row.Kind, row.Name)
		for _, span := range row.Spans {
			text := fmt.Sprintf("%s %d-%d %s", span.Kind, span.Start.Unix(), max(span.End.Unix(), 0), span.State)
			if !span.Due.IsZero() {
				text += fmt.Sprint(" due ", span.Due.Unix())
			}
			if span.Spared {
				text += " spared"
			}
			if span.Probe {
				text += " probe"
			}
			if span.Void {
				text += " void"
			}
			line += " [" + text + "]"
		}
		lines = append(lines, strings.Join(strings.Fields(line+" "+row.Child+" "+row.Note), " "))
	}
	return lines
}

var down = &events.Failure{Message: "down"}

func TestACallKeepsItsAttemptsAndBackoffsInOneRow(t *testing.T) {
	history := []*event{
		{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 1}},
		{Type: events.TaskFailed, Data: data{Ref: 2, Failure: down}},
		{Type: events.TimerCreated, Data: data{Ref: 2, Name: "pay", Attempt: 2, FireAt: at(5)}},
		{Type: events.TimerFired, Data: data{Ref: 4}},
		{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 2, Call: 2}},
		{Type: events.TaskCompleted, Data: data{Ref: 6}},
	}
	assert.Equal(t, []string{"open activity pay: [activity 2-3 failed] [backoff 4-0 open due 5] down"}, draw(history[:3]...))
	assert.Equal(t, []string{"done activity pay: [activity 2-3 failed] [backoff 4-5 done due 5] [activity 6-7 done]"}, draw(history...))
	assert.Equal(t, []string{"failed activity pay: [activity 2-3 failed] [backoff 4-5 done due 5] out of time: down"},
		draw(append(history[:4], &event{Type: events.RetryStopped, Data: data{Ref: 2, Reason: "out of time"}})...))
}

func TestTimersEventsChildrenAndPauses(t *testing.T) {
	assert.Equal(t, []string{
		"cancelled child ship: [child 2-10 cancelled] parcel-1",
		"done timer Timeout of ship: [timer 3-6 done due 5] fired by hand",
		"done event approved: [event 4-4 done]",
		"done pause Blocked: [pause 7-8 done] panic",
		"done mark Cancel requested: [mark 9-9 done]",
		"cancelled mark Terminated: [mark 10-10 cancelled] by mistake",
	}, draw(
		&event{Type: events.ChildCreated, Data: data{Name: "ship", Child: "parcel-1", Attempt: 1}},
		&event{Type: events.TimerCreated, Data: data{Ref: 2, FireAt: at(60)}},
		&event{Type: events.EventRaised, Data: data{Name: "approved"}},
		&event{Type: events.TimerMoved, Data: data{Ref: 3, FireAt: at(5)}},
		&event{Type: events.TimerFired, Data: data{Ref: 3}},
		&event{Type: events.ExecutionBlocked, Data: data{Block: &events.Block{Reason: "panic"}}},
		&event{Type: events.ExecutionUnblocked},
		&event{Type: events.ExecutionCancelRequested},
		&event{Type: events.ExecutionTerminated, Data: data{Reason: "by mistake"}},
	))
}

func TestARewindVoidsItsStretchAndReopensWhatEndedThere(t *testing.T) {
	assert.Equal(t, []string{
		"open timer Timer: [timer 2-5 cancelled due 60 void] [timer 6-0 open due 60]",
		"failed activity pay: [activity 3-4 failed void] down",
		"failed mark Failed: [mark 5-5 failed void] down",
		"done rewind Rewound: [rewind 3-6 done] fixed",
		"open activity pay: [activity 7-0 open]",
	}, draw(
		&event{Type: events.TimerCreated, Data: data{FireAt: at(60)}},
		&event{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 1}},
		&event{Type: events.TaskFailed, Data: data{Ref: 3, Failure: down}},
		&event{Type: events.ExecutionFailed, Data: data{Failure: down}},
		&event{Type: events.ExecutionRewound, Data: data{Ref: 3, Reason: "fixed"}},
		&event{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 1}},
	))
}

func TestARewoundCallGoesOnInItsRow(t *testing.T) {
	assert.Equal(t, []string{
		"open activity pay: [activity 2-3 failed void] [activity 7-0 open]",
		"failed mark Failed: [mark 4-4 failed void] down",
		"done rewind Rewound: [rewind 3-5 done]",
	}, draw(
		&event{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 1}},
		&event{Type: events.TaskFailed, Data: data{Ref: 2, Failure: down}},
		&event{Type: events.ExecutionFailed, Data: data{Failure: down}},
		&event{Type: events.ExecutionRewound, Data: data{Ref: 3}},
		&event{Type: events.TaskFailed, Data: data{Ref: 2, Rewound: true}},
		&event{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 1, Call: 2, Rewound: true}},
	))
}

func TestScheduledStartsSentEventsAndUpdates(t *testing.T) {
	assert.Equal(t, []string{
		"open timer Scheduled start: [timer 2-0 open due 60]",
		"failed event paid: [event 3-5 failed] order-2 down",
		"done event Update address: [event 4-6 done]",
		"open pause Suspended: [pause 7-0 open] audit",
	}, draw(
		&event{Type: events.TimerCreated, Data: data{FireAt: at(60), Reason: events.ScheduledStart}},
		&event{Type: events.EventSent, Data: data{Name: "paid", Child: "order-2"}},
		&event{Type: events.UpdateRequested, Data: data{Name: "address"}},
		&event{Type: events.Delivered, Data: data{Ref: 3, Failure: down}},
		&event{Type: events.UpdateCompleted, Data: data{Ref: 4}},
		&event{Type: events.ExecutionSuspended, Data: data{Reason: "audit"}},
	))
}
