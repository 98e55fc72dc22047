package orchestrator_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testleak"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
)

func TestMain(m *testing.M) { testleak.Parallel(m, 8) }

var (
	step    = durable.NewActivity[int, int]("step")
	oneStep = durable.NewOrchestration[int, int]("one-step")
	nap     = durable.NewOrchestration[time.Duration, string]("nap")
	collect = durable.NewOrchestration[int, []int]("collect")
	number  = durable.NewEvent[int]("number")

	small = orchestrator.Config{Partitions: 2}
)

// basics are orchestrations that many tests use. The activity adds one, and counts its runs.
func basics(runs *atomic.Int32, more ...durable.Binding) []durable.Binding {
	return append(more,
		step.Bind(func(_ context.Context, n int) (int, error) { runs.Add(1); return n + 1, nil }),
		oneStep.Bind(step.Call),
		nap.Bind(func(ctx *durable.Context, d time.Duration) (string, error) { return "rested", ctx.Sleep(d) }),
		collect.Bind(func(ctx *durable.Context, count int) (got []int, _ error) {
			for range count {
				n, err := number.Wait(ctx)
				if err != nil {
					return nil, err
				}
				got = append(got, n)
			}
			return got, nil
		}))
}

// rig is an Env that can also reach into the hub's streams.
type rig struct {
	*testenv.Env
	hub *hub.Hub
}

func newRig(t *testing.T) rig {
	t.Helper()
	t.Parallel()
	return newSerialRig(t)
}

// newSerialRig is for a test that would leave too little CPU to others.
func newSerialRig(t *testing.T) rig {
	t.Helper()
	env := testenv.New(t)
	h, err := hub.Open(env.Ctx, env.Conn, testenv.Hub, hub.Options{})
	require.NoError(t, err)
	_, err = h.Partitions(env.Ctx, small.Partitions)
	require.NoError(t, err)
	return rig{env, h}
}

// jam makes a stream refuse every write.
func (r rig) jam(s *stream.Stream) (unjam func()) {
	resize := func(size int32) {
		config := s.CachedInfo().Config
		config.MaxMsgSize = size
		_, err := r.hub.JS.UpdateStream(r.Ctx, config)
		require.NoError(r.T, err)
	}
	resize(1)
	return func() { resize(-1) }
}

// count counts the stored messages whose subject, after the hub's prefix, matches filter.
func (r rig) count(s *stream.Stream, filter string) (count int) {
	require.NoError(r.T, s.Scan(r.Ctx, r.hub.Of(filter), 1, func(*stream.Msg) error { count++; return nil }))
	return count
}

func (r rig) table() *hub.Table {
	table, err := r.hub.ReadTable(r.Ctx)
	require.NoError(r.T, err)
	return table
}

// rewind makes the next owner read all that the intake and the inbox still hold.
func (r rig) rewind() {
	table := r.table()
	clear(table.Leases)
	require.NoError(r.T, r.hub.WriteTable(r.Ctx, table))
}

// publish stores a message as the nats CLI would.
func (r rig) publish(subject, body string) {
	_, err := r.hub.JS.PublishMsg(r.Ctx, &nats.Msg{Subject: r.hub.Of(subject), Data: []byte(body)})
	require.NoError(r.T, err)
}

func (r rig) raise(id string, n int, options ...client.RaiseOption) {
	_, err := client.Raise(r.Ctx, r.Client, id, number, n, options...)
	require.NoError(r.T, err)
}

// appendAsRival stores a turn behind the owner's back, as a replica that also believes it owns the instance would.
func (r rig) appendAsRival(id string, phase events.Phase, e *events.Event) {
	run, err := history.Load(r.Ctx, r.hub, id)
	require.NoError(r.T, err)
	e.Instance, e.Run, e.Position, e.Time = id, run.Events[0].Run, len(run.Events)+1, time.Now().UTC()
	turn := history.Turn{Name: run.Name, Phase: phase, Sent: len(run.Events), Inbox: run.Inbox}
	_, err = history.Append(r.Ctx, r.hub, id, run.Head, turn, []*events.Event{e}, false)
	require.NoError(r.T, err)
}

func (r rig) untilPhase(id string, phase events.Phase) (status *events.Status) {
	r.Until(id+" is "+string(phase), func() bool {
		status, _ = r.Client.Status(r.Ctx, id)
		return status != nil && status.Phase == phase
	})
	return status
}

func (r rig) untilPast(t time.Time) {
	r.Until("the time has passed", func() bool { return time.Now().After(t) })
}

func result[Out any](r rig, run *client.Run[Out]) Out {
	r.T.Helper()
	out, err := run.Result(r.Ctx)
	require.NoError(r.T, err)
	return out
}

func upTo(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
