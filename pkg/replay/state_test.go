package replay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

func event(kind events.Type, ref int) *events.Event {
	return &events.Event{Type: kind, Run: "run", Data: events.Data{Ref: ref}}
}

// history is a start at position 1, and then these.
func history(rest ...*events.Event) []*events.Event {
	all := append([]*events.Event{event(events.ExecutionStarted, 0)}, rest...)
	for i, e := range all {
		e.Position = i + 1
	}
	return all
}

func fold(t *testing.T, rest ...*events.Event) *replay.State {
	t.Helper()
	state, err := replay.Fold(history(rest...), replay.EventQueues{})
	require.NoError(t, err)
	return state
}

func actions(state *replay.State) (taken []replay.Action) {
	for _, effect := range state.TakeEffects() {
		taken = append(taken, effect.Action)
	}
	return taken
}

func TestFoldRefusesABrokenHistory(t *testing.T) {
	foreign := event(events.TaskScheduled, 0)
	foreign.Run = "other"
	whole := history(event(events.TaskScheduled, 0), event(events.TaskCompleted, 2))
	for name, broken := range map[string][]*events.Event{
		"empty":           nil,
		"a gap":           {whole[0], whole[2]},
		"another run":     history(foreign),
		"two starts":      history(event(events.ExecutionStarted, 0)),
		"malformed block": history(event(events.ExecutionBlocked, 0)),
	} {
		_, err := replay.Fold(broken, replay.EventQueues{})

		assert.ErrorContains(t, err, "history has", name)
	}
}

func TestOutcomeIsWantedOnlyForAnOpenCommandOfItsKindAndRun(t *testing.T) {
	state := fold(t, event(events.TaskScheduled, 0), event(events.TaskScheduled, 0), event(events.TaskFailed, 3))
	stale := event(events.TaskCompleted, 2)
	stale.Run = "earlier"

	assert.True(t, state.Wants(event(events.TaskCompleted, 2)))
	assert.False(t, state.Wants(event(events.TaskCompleted, 3)))
	assert.False(t, state.Wants(event(events.TimerFired, 2)))
	assert.False(t, state.Wants(stale))
}

func TestOutboxLeavesOutWhatWasSentOrIsMoot(t *testing.T) {
	state := fold(t,
		event(events.ChildCreated, 0), event(events.TaskScheduled, 0), event(events.TaskScheduled, 0),
		event(events.TaskCompleted, 3), event(events.TimerCreated, 0))

	state.MarkSent(2)

	assert.Equal(t, []replay.Action{replay.RunTask, replay.SetTimer}, actions(state))
	assert.False(t, state.HasEffects())
}

func TestOpenLocalTaskIsNeverTakenForSent(t *testing.T) {
	local := event(events.TaskScheduled, 0)
	local.Local = true
	state := fold(t, local)

	state.MarkSent(2)

	assert.True(t, state.HasVolatileWork())
	assert.Equal(t, []replay.Action{replay.RunTask}, actions(state))
}

func TestEndStopsWhatIsOpen(t *testing.T) {
	for end, want := range map[events.Type][]replay.Action{
		events.ExecutionCompleted:  {replay.CancelTask, replay.ClearTimer, replay.CancelChild, replay.ReportEnd},
		events.ExecutionTerminated: {replay.CancelTask, replay.ClearTimer, replay.TerminateChild, replay.ReportEnd},
		events.ContinueAsNew:       {replay.CancelTask, replay.ClearTimer, replay.CancelChild},
	} {
		state := fold(t, event(events.TaskScheduled, 0), event(events.TimerCreated, 0), event(events.ChildCreated, 0), event(end, 0))

		assert.Equal(t, want, actions(state), end)
		assert.False(t, state.Wants(event(events.TaskCompleted, 2)))
	}
}

func TestNextTimerIsTheEarliestStillPending(t *testing.T) {
	timer := func(second int64) *events.Event {
		return &events.Event{Type: events.TimerCreated, Run: "run", Data: events.Data{FireAt: time.Unix(second, 0)}}
	}
	state := fold(t, timer(30), timer(10), timer(20), timer(20), event(events.TimerCancelled, 3))

	assert.Equal(t, 4, state.NextTimer().Position)
}
