package timeline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

func TestAWaitAtAGateIsNoPartOfTheAttempt(t *testing.T) {
	assert.Equal(t, []string{"open activity pay: [held 2-3 done] [activity 3-4 failed spared probe] [held 5-0 open] down"}, draw(
		&event{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 1, Gate: &events.Gate{AtOnce: 1}}},
		&event{Type: events.TaskAdmitted, Data: data{Ref: 2, Spared: true}},
		&event{Type: events.TaskFailed, Data: data{Ref: 2, Failure: down, Spared: true}},
		&event{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 1, Call: 2}},
		&event{Type: events.TaskHeld, Data: data{Ref: 5}},
	))
}

func TestWhatAnOperatorDoesToRetries(t *testing.T) {
	history := []*event{
		{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 1}},
		{Type: events.TaskFailed, Data: data{Ref: 2, Failure: down}},
		{Type: events.RetryParked, Data: data{Ref: 2, Reason: replay.PausedByOperator, FireAt: at(60)}},
		{Type: events.RetryOrdered, Data: data{Ref: 4, Name: "pay", Reason: "now"}},
		{Type: events.TaskScheduled, Data: data{Name: "pay", Attempt: 2, Call: 2}},
	}
	const before = " activity pay: [activity 2-3 failed] [paused 4-6 done] "
	assert.Equal(t, []string{"open" + before + "[activity 6-0 open] down", "done mark Retry pay: [mark 5-5 done] by an operator"}, draw(history...))
	assert.Equal(t, "failed"+before+"[activity 6-7 failed] [parked 8-9 done] given up: down", draw(append(history,
		&event{Type: events.TaskFailed, Data: data{Ref: 6, Failure: down}},
		&event{Type: events.RetryParked, Data: data{Ref: 6, Reason: "out of attempts"}},
		&event{Type: events.RetryStopped, Data: data{Ref: 6, Reason: "given up"}},
	)...)[0])
	assert.Equal(t, "done"+before+"[activity 6-7 cancelled] "+replay.Supplied, draw(append(history,
		&event{Type: events.RetryStopped, Data: data{Ref: 6, Reason: replay.Supplied}},
		&event{Type: events.TaskFailed, Data: data{Ref: 6, Failure: down}},
	)...)[0], "the attempt that was still out changes nothing")
}

func TestWhatAnOperatorDoesToANamedTimer(t *testing.T) {
	history := []*event{
		{Type: events.TimerCreated, Data: data{Label: "reminder", FireAt: at(60)}},
		{Type: events.TimerMoved, Data: data{Ref: 2, FireAt: at(90)}},
		{Type: events.TimerRevoked, Data: data{Ref: 2}},
	}
	assert.Equal(t, []string{"open timer reminder: [timer 2-0 open due 90] moved by hand"}, draw(history[:2]...))
	assert.Equal(t, []string{"cancelled timer reminder: [timer 2-4 cancelled due 90] cancelled by hand"}, draw(history...))
}
