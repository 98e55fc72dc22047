package janitor_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/janitor"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

func TestPurgedFamiliesLeaveNothing(t *testing.T) {
	r, count := newRig(t), 40
	if *full {
		count = 1000
	}
	r.serve(0)
	r.times(count, func(id string) error {
		input := "small"
		if strings.HasSuffix(id, "0") {
			input = large
		}
		_, err := client.Start(r.Ctx, r.Client, family, input, client.WithID(id))
		return err
	})
	r.Until("every task is queued", func() bool { return r.stored()[r.hub.Of(hub.Task, "unserved")] == uint64(2*count) })
	r.times(count, func(id string) error {
		if _, err := r.Client.Terminate(r.Ctx, id, ""); err != nil {
			return err
		}
		purged, err := r.Client.Purge(r.Ctx, id, client.WithChildren())
		assert.Equal(t, 2, purged)
		return err
	})
	r.untilEmpty()
}

func TestPurgeRefusesARunningInstance(t *testing.T) {
	r := newRig(t)
	r.serve(0)
	r.start(waiter, "a", "")
	for _, options := range [][]client.PurgeOption{nil, {client.WithChildren()}} {
		_, err := r.Client.Purge(r.Ctx, "a", options...)
		require.ErrorIs(t, err, client.ErrRunning)
	}
	assert.Equal(t, events.Running, r.phase("a"))
}

func TestPurgeTakesAnIdAsText(t *testing.T) {
	r := newRig(t)
	r.serve(0)
	for _, id := range []string{"a.*", "a.b", "a.>"} {
		r.finish(echo, id, "")
		r.publish("raise."+hub.EncodeID(id)+".word", `"too late"`)
		r.publish("start.echo."+hub.EncodeID(id), "")
	}
	r.Until("all are rejected", func() bool { return r.count(r.hub.Rejected, ">") == 6 })
	r.purge("a.*")
	r.Until("the purge is finished", func() bool { return r.keys("purged.*") == 0 })
	assert.Zero(t, r.turns("a.*"))
	assert.Equal(t, events.Completed, r.phase("a.b"))
	assert.Equal(t, events.Completed, r.phase("a.>"))
	rejections, err := r.Client.Rejected(r.Ctx, 4)
	require.NoError(t, err)
	require.Len(t, rejections, 4)
	for _, rejection := range rejections {
		assert.NotEqual(t, "a.*", rejection.Instance)
	}
}

func TestPurgeRemovesProgressAndStrikes(t *testing.T) {
	r := newRig(t)
	r.serve(0)
	r.Worker(worker.Config{}, saveAndFail)
	for _, id := range []string{"purged", "kept"} {
		r.finish(saver, id, "")
		r.write(r.hub.State.Stream, r.hub.State.Put(attempt.StrikesKeys+r.History(id)[1].ID(), []byte("2")))
	}
	kept := r.History("kept")[0].Run
	r.purge("purged")
	r.Until("the purge is finished", func() bool { return r.keys("purged.*") == 0 })
	assert.Equal(t, 2, r.keys("*.*.*"))
	assert.Equal(t, 2, r.keys("*."+kept+".*"))
}

func TestPurgeSparesTheRestOfAPack(t *testing.T) {
	r := newRig(t)
	r.serve(0)
	ids, runs := []string{"first", "kept", "last", "alone"}, map[string]*client.Run[string]{}
	var tasks []*nats.Msg
	for _, id := range ids {
		runs[id] = r.start(caller, id, id)
		r.Until("its task is queued", func() bool { return r.count(r.hub.Tasks, ">") == len(runs) })
	}
	require.NoError(t, r.hub.Tasks.Scan(r.Ctx, ">", 1, func(task *stream.Msg) error {
		tasks = append(tasks, &nats.Msg{Subject: task.Subject, Data: task.Data, Header: nats.Header{attempt.OwnerHeader: task.Header[attempt.OwnerHeader]}})
		return r.hub.Tasks.DeleteMsg(r.Ctx, task.Sequence)
	}))
	var packer attempt.Packer
	packer.Hear(tasks[0].Subject, 3)
	for _, msg := range packer.Join(tasks) {
		r.write(r.hub.Tasks, msg)
	}
	require.Equal(t, 2, r.count(r.hub.Tasks, ">"))

	for _, id := range []string{"alone", "first", "last"} {
		r.terminate(id)
		r.purge(id)
		r.Until("the purge is finished", func() bool { return r.keys("purged.*") == 0 })
	}
	require.Equal(t, 1, r.count(r.hub.Tasks, ">"))
	left, err := r.hub.Tasks.Last(r.Ctx, r.hub.Of(">"))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(left.Data), "TaskScheduled"))
	r.Worker(worker.Config{}, unserved.Bind(func(_ context.Context, text string) (string, error) { return text, nil }))
	output, err := runs["kept"].Result(r.Ctx)
	require.NoError(t, err)
	assert.Equal(t, "kept", output)
}

func TestAPurgedInstanceStaysGoneWhenTheInboxIsReadAgain(t *testing.T) {
	r := newRig(t)
	first := r.serve(0)
	unjam := r.jam(r.hub.Rejected)
	for i := range 8 { // a rejection that cannot be stored holds each partition's cursor
		r.publish(fmt.Sprint("cancel.nobody", i), "")
	}
	r.publish("start.echo.a", `"again?"`)
	r.UntilRecorded("a", events.ExecutionCompleted, 1)
	r.purge("a")
	first.Crash()
	_, err := janitor.NewPurges(r.hub).Round(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, 1, r.turns("a"), "the tombstone stays while the start is above the cursor")

	unjam()
	r.serve(0)
	last, err := history.LoadAny(r.Ctx, r.hub, "a")
	require.NoError(t, err)
	r.Until("the cursor is past the purge", func() bool {
		table, err := r.hub.ReadTable(r.Ctx)
		return err == nil && table.Leases[hub.PartitionOf("a", partitions)].Cursor >= last.Inbox
	})
	_, err = janitor.NewPurges(r.hub).Round(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, 1, r.turns("a"), "and while the first owner may only be frozen")

	r.outlastDeposed()
	r.Until("the purge is finished", func() bool { return r.keys("purged.*") == 0 })
	assert.Zero(t, r.turns("a"))
	_, err = r.Client.Status(r.Ctx, "a")
	assert.ErrorIs(t, err, client.ErrNotFound)
}

func TestATombstoneWaitsForItsParent(t *testing.T) {
	r := newRig(t)
	server := r.serve(0)
	r.start(parent, "p", "")
	created := r.UntilRecorded("p", events.ChildCreated, 1)[0]
	r.UntilRecorded(created.Child, events.ExecutionStarted, 1)
	server.Stop()
	child, err := history.Load(r.Ctx, r.hub, created.Child)
	require.NoError(t, err)
	_, err = history.Purge(r.Ctx, r.hub, child.Head, &history.Remains{
		Instance: created.Child, Run: child.State.Started.Run, Runs: child.State.Starts(), Parent: child.State.Parent,
	})
	require.NoError(t, err)
	_, err = janitor.NewPurges(r.hub).Round(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, 1, r.turns(created.Child))

	r.serve(0)
	r.raise("p") // the new owner sends the start again
	r.terminate("p")
	r.Until("the purge is finished", func() bool { return r.keys("purged.*") == 0 })
	assert.Zero(t, r.turns(created.Child))
}

func TestAReusedIdOutlivesThePurge(t *testing.T) {
	r := newRig(t)
	r.serve(0)
	r.finish(echo, "a", "")
	r.purge("a")
	r.start(caller, "a", "")
	r.Until("the purge is finished", func() bool { return r.keys("purged.*") == 0 })
	assert.Equal(t, events.Running, r.phase("a"))
	assert.Equal(t, 1, r.count(r.hub.Tasks, ">"))
}

func TestARecordWithNoTombstoneRemovesNothing(t *testing.T) {
	r := newRig(t)
	r.serve(0)
	r.start(caller, "a", "")
	run := r.History("a")[0].Run
	record, err := codec.Marshal(&history.Remains{Instance: "a", Run: run, Runs: []string{run}, Activities: []string{"unserved"}})
	require.NoError(t, err)
	r.write(r.hub.State.Stream, r.hub.State.Put(history.PurgedKeys+"x", record))
	r.Until("the record is gone", func() bool { return r.keys("purged.*") == 0 })
	assert.Equal(t, events.Running, r.phase("a"))
	assert.Equal(t, 1, r.count(r.hub.Tasks, ">"))
}

func TestABacklogOfPurgesIsFinishedAPartAtATime(t *testing.T) {
	r := newRig(t)
	r.serve(0).Stop()
	for _, id := range []string{"a", "b", "c"} {
		record, err := codec.Marshal(&history.Remains{Instance: id})
		require.NoError(t, err)
		r.write(r.hub.State.Stream, r.hub.State.Put(history.PurgedKeys+id, record))
	}
	purges := janitor.NewPurges(r.hub)
	purges.Limit = 2
	for _, left := range []int{1, 0} {
		_, err := purges.Round(r.Ctx)
		require.NoError(t, err)
		assert.Equal(t, left, r.keys("purged.*"))
	}
}

func TestADamagedHistoryCanBePurged(t *testing.T) {
	r := newRig(t)
	r.serve(0)
	r.finish(echo, "a", "")
	r.write(r.hub.History, &nats.Msg{Subject: r.hub.OfInstance(hub.History, "a"), Data: []byte("rubbish")})
	_, err := r.Client.Status(r.Ctx, "a")
	require.ErrorIs(t, err, history.ErrUnreadable)
	count, err := r.Client.Purge(r.Ctx, "a", client.WithChildren())
	require.NoError(t, err)
	assert.Equal(t, 1, count)
	r.untilEmpty()
}

func TestACounterLevelsOff(t *testing.T) {
	r, runs := newRig(t), 300
	if *full {
		runs = 10_000
	}
	counter, tick := durable.NewOrchestration[int, int]("counter"), durable.NewActivity[int, int]("tick")
	bindings := []durable.Binding{
		tick.Bind(func(_ context.Context, n int) (int, error) {
			assert.LessOrEqual(t, r.turns("counter"), 2)
			return n + 1, nil
		}),
		counter.Bind(func(ctx *durable.Context, n int) (int, error) {
			defer ctx.After(time.Hour).Cancel()
			if n, err := tick.Call(ctx, n); err != nil || n == runs {
				return n, err
			}
			return counter.ContinueAsNew(n + 1)
		}),
	}
	r.serve(0, bindings...)
	r.Worker(worker.Config{}, bindings[0])
	counted, err := testenv.Call(r.Env, counter, 0, client.WithID("counter"))
	require.NoError(t, err)
	assert.Equal(t, runs, counted)
	r.Until("only the last run is stored", func() bool {
		time.Sleep(100 * time.Millisecond)
		return len(r.stored()) == 1
	})
	assert.Equal(t, 2, r.turns("counter"))
}
