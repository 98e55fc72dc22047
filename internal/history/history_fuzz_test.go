package history_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

var scripts = [][]byte{
	bytes.Repeat([]byte{succeed}, 8),
	bytes.Repeat([]byte{succeed + 16}, 8),
	slices.Concat(bytes.Repeat([]byte{fail}, 8), []byte{rewind, succeed, succeed, evict, succeed, fail, rewind}),
	{update, suspend, raise, succeed, evict, resume, fireByHand + 16, cancel, fail, succeed},
}

func FuzzAHistoryThatTheEngineWroteAlwaysReplays(f *testing.F) {
	for _, script := range scripts {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		i := started(t)
		i.play(script)
		require.Nil(t, i.Blocked)
		require.True(t, i.load(i.history, i.Events))
		require.Nil(t, i.Replay())
	})
}

// A panic here would end an orchestrator, and each one that took the partition after it.
func survive(i *instance) {
	i.store()
	i.Step(i.now)
	i.store()
	i.play([]byte{rewind, succeed, raise, fail, suspend, update, resume, fireByHand, evict, cancel, fail, fail, rewind})
	i.offer(&events.Event{Type: events.ExecutionTerminated})
	i.store()
	require.True(i.t, i.Phase().Final(), "it is %s after a terminate", i.Phase())
}

func FuzzStoredTurnsAreRefusedOrCanGoOnAndBeTerminated(f *testing.F) {
	for _, script := range scripts {
		i := started(f)
		i.play(script)
		body, err := events.EncodeBatch(i.history)
		require.NoError(f, err)
		f.Add(`{"name":"flow","status":"Running","count":1,"sent":3,"awaited":["nudge"],"unread":{"nudge":1}}`, body)
	}
	f.Add(`{}`, []byte(`[]`))
	f.Fuzz(func(t *testing.T, header string, body []byte) {
		turn, err := history.TurnOf(nats.Header{"Durajet-Turn": {header}})
		if err != nil {
			require.ErrorIs(t, err, history.ErrUnreadable)
		}
		batch, err := events.DecodeBatch(body)
		if i := newInstance(t); err == nil && i.load(batch, turn.EventQueues) {
			i.MarkSent(turn.Sent)
			survive(i)
		}
	})
}

var damages = []func(e *events.Event, n int){
	func(e *events.Event, n int) { e.Type = types[n%len(types)] },
	func(e *events.Event, n int) { e.Ref = n - 2 },
	func(e *events.Event, n int) { e.Unseen = n - 2 },
	func(e *events.Event, n int) { e.Call = n - 2 },
	func(e *events.Event, n int) { e.Cause = n - 2 },
	func(e *events.Event, n int) { e.Attempt, e.Version = n-2, n%3-1 },
	func(e *events.Event, n int) { e.Local, e.Detached, e.Rewound = n&1 != 0, n&2 != 0, n&4 != 0 },
	func(e *events.Event, n int) { e.FireAt = e.Time.Add(time.Duration(n-2) << 55) },
	func(e *events.Event, _ int) { e.Data = events.Data{} },
	func(e *events.Event, _ int) { e.Failure, e.Block = new(events.Failure), new(events.Block) },
	func(e *events.Event, _ int) { e.Parent, e.Lineage = new(events.Parent), new(events.Lineage) },
	func(e *events.Event, _ int) { e.Reason = events.ScheduledStart },
}

var types = []events.Type{
	events.ExecutionStarted, events.ExecutionCancelRequested, events.EventRaised, events.TaskCompleted, events.TaskFailed,
	events.TimerFired, events.ChildCompleted, events.ChildFailed, events.Delivered, events.UpdateRequested,
	events.TaskScheduled, events.TaskCancelRequested, events.TimerCreated, events.TimerCancelled, events.ChildCreated,
	events.ChildCancelRequested, events.EventSent, events.UpdateCompleted, events.PatchMarked, events.RetryStopped,
	events.SideEffectRecorded, events.ExecutionCompleted, events.ExecutionFailed, events.ExecutionCancelled, events.ContinueAsNew,
	events.ExecutionBlocked, events.ExecutionUnblocked, events.ExecutionSuspended, events.ExecutionResumed,
	events.ExecutionRewound, events.CustomStatusSet, events.TimerMoved, events.ExecutionTerminated, "unknown",
}

// Changing bytes mostly breaks the JSON. This changes fields, three bytes a change, and so gets further.
func FuzzADamagedHistoryIsRefusedOrCanGoOnAndBeTerminated(f *testing.F) {
	for n, script := range scripts {
		f.Add(script, []byte{byte(n + 3), 0, byte(n + 21), byte(n + 8), byte(n + 1), 5})
	}
	// Events after the end: a suspension, which nothing could lift, and a status where a rewind would begin.
	f.Add([]byte{suspend}, []byte{5, 0, 22})
	f.Add([]byte{0x06, 0x50, 0x40, 0x51, 0x60, 0x16}, []byte{0x68, 0, 22, 0x44, 0, 30})
	f.Fuzz(func(t *testing.T, script, damage []byte) {
		i := started(t)
		i.play(script)
		for change := range slices.Chunk(damage[:len(damage)/3*3], 3) {
			damages[int(change[1])%len(damages)](i.history[int(change[0])%len(i.history)], int(change[2]))
		}
		if i.load(i.history, replay.EventQueues{}) {
			survive(i)
		}
	})
}
