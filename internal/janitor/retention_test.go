package janitor_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/internal/janitor"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/notices"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

const brief = time.Millisecond

func (r rig) lastTurn() uint64 {
	history, err := r.hub.JS.Stream(r.Ctx, r.hub.History.Name)
	require.NoError(r.T, err)
	return history.CachedInfo().State.LastSeq
}

// expireAlone does the rounds of a replica with a brief retention whose partitions stand still.
func (r rig) expireAlone() {
	table, err := r.hub.ReadTable(r.Ctx)
	require.NoError(r.T, err)
	table.Members = []string{"idle"}
	require.NoError(r.T, r.hub.WriteTable(r.Ctx, table))
	sub := r.answerPings("idle")
	_, err = janitor.NewRetention(r.hub, notices.New(r.hub), slog.Default()).Round(r.Ctx)
	require.NoError(r.T, err)
	require.NoError(r.T, sub.Unsubscribe())
}

func (r rig) answerPings(member string) *nats.Subscription {
	sub, err := r.Conn.Subscribe(r.hub.Of(hub.Replica, member), func(ping *nats.Msg) { _ = ping.Respond(janitor.Setting(brief)) })
	require.NoError(r.T, err)
	return sub
}

// setCursors makes the table say that the inbox is dealt with up to seq.
func (r rig) setCursors(seq uint64) {
	table, err := r.hub.ReadTable(r.Ctx)
	require.NoError(r.T, err)
	for i := range partitions {
		table.Leases[i].Cursor = seq
	}
	require.NoError(r.T, r.hub.WriteTable(r.Ctx, table))
}

func TestRetentionLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.serve(time.Second)
	r.finish(echo, "small", "")
	r.finish(echo, "large", large)
	r.start(parent, "parent", "")
	r.UntilRecorded("parent", events.ChildCreated, 1)
	r.terminate("parent")
	r.publish("start.echo.bad", large[:900<<10]+"\xff")
	r.Until("it is rejected", func() bool { return r.count(r.hub.Rejected, ">") == 1 })
	r.untilEmpty()
}

func TestRetentionWaitsItsTimeFromTheEnd(t *testing.T) {
	const period = 3 * time.Second
	r := newRig(t)
	r.serve(period)
	r.start(waiter, "a", "")
	r.outlast()
	ended := time.Now()
	r.raise("a")
	r.untilGone("a")
	assert.GreaterOrEqual(t, time.Since(ended), period)
}

func TestRetentionCutsTheFrontWithoutWriting(t *testing.T) {
	r := newRig(t)
	server := r.serve(0)
	r.times(50, func(id string) error { r.finish(echo, id, ""); return nil })
	r.start(waiter, "straddler", "")
	r.start(waiter, "live", "")
	r.raise("straddler")
	server.Stop()
	written := r.lastTurn()
	r.expireAlone()
	assert.Equal(t, written, r.lastTurn())
	assert.Equal(t, 2, r.count(r.hub.History, ">"))
	assert.Equal(t, events.Running, r.phase("live"))
	run, err := history.Load(r.Ctx, r.hub, "straddler")
	require.NoError(t, err)
	assert.Nil(t, run, "it has lost its first turn")

	r.serve(0)
	r.finish(echo, "straddler", "its id is free")
	assert.Equal(t, 1, r.turns("straddler"))
}

func TestRetentionWorksBehindALiveInstanceAndListsFollow(t *testing.T) {
	r := newRig(t)
	hosted := make(chan struct{})
	go func() { defer close(hosted); index.Host(t.Context(), r.Connect(), r.Log) }()
	t.Cleanup(func() { <-hosted })
	r.serve(time.Second)
	r.Until("the index answers", func() bool { overview, err := r.Client.Overview(r.Ctx); return err == nil && overview.Indexed })
	listed := func(count int) func() bool {
		return func() bool { all, err := r.Client.List(r.Ctx, client.Filter{}); return err == nil && len(all) == count }
	}
	r.start(waiter, "live", "")
	r.times(200, func(id string) error { r.finish(echo, id, ""); return nil })
	r.Until("only the live one is stored", func() bool { return r.count(r.hub.History, ">") == 1 })
	r.Until("only the live one is listed", listed(1))
	r.raise("live")
	r.untilGone("live")
	r.Until("none is listed", listed(0))
}

func TestRetentionSparesWhatCameBackToLife(t *testing.T) {
	r := newRig(t)
	server := r.serve(0)
	r.Worker(worker.Config{}, saveAndFail)
	r.finish(fragile, "rewound", "")
	r.finish(fragile, "failed", "")
	r.finish(echo, "reused", "")
	server.Stop()
	failure, err := history.Load(r.Ctx, r.hub, "rewound")
	require.NoError(t, err)

	server = r.serve(0)
	_, err = r.Client.Rewind(r.Ctx, "rewound", "")
	require.NoError(t, err)
	_, err = client.Start(r.Ctx, r.Client, waiter, "", client.WithID("reused"), client.WithReuse())
	require.NoError(t, err)
	require.Error(t, history.Expire(r.Ctx, r.hub, "rewound", failure.Seq, 0, false), "a janitor that has not read the rewind")
	server.Stop()

	r.serve(brief)
	r.untilGone("failed")
	r.outlast()
	assert.Equal(t, events.Running, r.phase("rewound"))
	assert.Equal(t, events.Running, r.phase("reused"))
}

func TestRetentionKeepsARunWhoseStartCanBeReadAgain(t *testing.T) {
	r := newRig(t)
	server := r.serve(0)
	r.finish(echo, "a", "")
	server.Stop()
	r.setCursors(0)
	r.expireAlone()
	require.Equal(t, 1, r.turns("a"))
	r.setCursors(1)
	r.expireAlone()
	assert.Zero(t, r.turns("a"))
}

func TestRetentionKeepsARunWhoseMessagesAreUnsent(t *testing.T) {
	for name, c := range map[string]struct {
		parent     durable.Orchestration[string, string]
		parentEnds bool
	}{"a reply to the parent": {parent, false}, "a child's termination": {parent, true}, "a notice to the starter": {starter, false}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			server := r.serve(0)
			r.start(c.parent, "p", "")
			child := r.UntilRecorded("p", events.ChildCreated, 1)[0].Child
			r.UntilRecorded(child, events.ExecutionStarted, 1)
			if c.parent.Name() == starter.Name() {
				r.UntilRecorded("p", events.Delivered, 1)
			}
			id := child
			if c.parentEnds {
				id = "p"
			}
			server.Stop()
			order, err := (&mail.Message{Type: events.ExecutionTerminated, Instance: id}).ToInbox(r.Ctx, r.hub, partitions)
			require.NoError(t, err)
			r.write(r.hub.Inbox, order)
			unjam := r.jam(r.hub.Inbox)
			server = r.serve(0)
			r.UntilRecorded(id, events.ExecutionTerminated, 1)
			server.Stop()

			r.setCursors(1000) // as if the cause had been a task or a timer
			turns := r.turns(id)
			r.expireAlone()
			r.expireAlone()
			assert.Equal(t, events.Terminated, r.phase(id))
			require.Equal(t, turns, r.turns(id))
			last, err := history.Last(r.Ctx, r.hub, id)
			require.NoError(t, err)
			r.Until("a cut is no longer waited for", func() bool { return time.Since(last.Time) > 4*time.Second })
			r.expireAlone()
			assert.Equal(t, events.Terminated, r.phase(id))

			r.setCursors(0)
			unjam()
			r.serve(brief)
			r.outlastDeposed()
			r.untilGone("p")
			r.untilGone(child)
		})
	}
}

func TestTheLongestRetentionHolds(t *testing.T) {
	r := newRig(t)
	keeper := r.serve(0)
	hasty := r.serve(brief)
	r.Until("the dispute is recorded", func() bool { return r.keys("retention") == 1 })
	r.finish(echo, "a", "")
	keeper.Stop() // as it does to restart
	hasty.Stop()
	r.expireAlone()
	assert.Equal(t, events.Completed, r.phase("a"))
}

func TestRetentionWaitsForNotices(t *testing.T) {
	r := newRig(t)
	server := r.serve(0)
	r.finish(echo, "unheard", "")
	server.Stop()
	_, err := r.hub.JS.CreateConsumer(r.Ctx, r.hub.NoticeStream(), jetstream.ConsumerConfig{Durable: "listener"})
	require.NoError(t, err)
	run, err := history.Load(r.Ctx, r.hub, "unheard")
	require.NoError(t, err)
	_, err = history.Append(r.Ctx, r.hub, "a", history.Head{}, run.Turn, run.Events, true)
	require.NoError(t, err)
	r.expireAlone()
	assert.Zero(t, r.turns("unheard"))
	require.Equal(t, 1, r.turns("a"))
	require.NoError(t, notices.New(r.hub).Flush(r.Ctx))
	r.expireAlone()
	assert.Zero(t, r.turns("a"))
}
