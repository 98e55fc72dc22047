package client_test

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func TestOpenRefusesAHubThatDoesNotExist(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	_, err := client.Open(e.Ctx, e.Conn, "absent")
	require.ErrorIs(t, err, client.ErrNoHub)
	hubs, err := client.Hubs(e.Ctx, e.Conn)
	require.NoError(t, err)
	assert.Equal(t, []string{testenv.Hub}, hubs)
}

func TestAnUnknownIDIsNotFound(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	_, err := e.Client.Status(e.Ctx, "nobody")
	require.ErrorIs(t, err, client.ErrNotFound)
	_, err = e.Client.History(e.Ctx, "nobody")
	require.ErrorIs(t, err, client.ErrNotFound)
	_, err = e.Client.Wait(e.Ctx, "nobody")
	require.ErrorIs(t, err, client.ErrNotFound)
}

func TestTheStatusServiceAnswersCallersWithNoClient(t *testing.T) {
	t.Parallel()
	e := served(t)
	_, err := testenv.Call(e, echo, "Tokyo", client.WithID("bob@example.com"))
	require.NoError(t, err)
	publish(e, "start.echo.bad", "not JSON")
	ask := func(id string) *nats.Msg {
		reply, err := e.Conn.RequestWithContext(e.Ctx, prefix+"api.status."+id, nil)
		require.NoError(t, err)
		return reply
	}
	for _, id := range []string{"bob@example.com", "bob%40example%2Ecom"} {
		var status map[string]any
		require.NoError(t, json.Unmarshal(ask(id).Data, &status))
		assert.Subset(t, status, map[string]any{
			"id": "bob@example.com", "name": "echo", "status": "Completed", "input": "Tokyo", "output": "Tokyo", "error": nil, "waitingOn": []any{},
		})
	}
	assert.Equal(t, "404", ask("nobody").Header.Get(micro.ErrorCodeHeader))
	assert.Equal(t, "422", ask("bad").Header.Get(micro.ErrorCodeHeader))
	assert.Contains(t, string(ask("bad").Data), "not JSON")
}

func TestTheEndOfAnInstanceIsAnnounced(t *testing.T) {
	t.Parallel()
	e := served(t)
	notices, err := e.Conn.SubscribeSync(prefix + "done.a%2Eb")
	require.NoError(t, err)
	testenv.Start(e, counter, 1, client.WithID("a.b"))
	raise(e, "a.b", add, 2)
	raise(e, "a.b", finish, struct{}{})

	notice, err := notices.NextMsgWithContext(e.Ctx)
	require.NoError(t, err)
	var status events.Status
	require.NoError(t, json.Unmarshal(notice.Data, &status))
	assert.Equal(t, events.Completed, status.Phase, "a continue-as-new is no end")
	assert.Equal(t, "a.b", status.ID)
	assert.JSONEq(t, "3", string(status.Output))
}

func TestListFiltersAndLimitsNewestFirst(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	assert.Empty(t, listIDs(e, client.Filter{}))
	orchestrator := startOrchestrator(e)
	testenv.Start(e, echo, "", client.WithID("done-1"))
	testenv.Start(e, collect, 0, client.WithID("running"))
	testenv.Start(e, broken, "", client.WithID("blocked"))
	testenv.Start(e, echo, "", client.WithID("done-2"))
	raise(e, "running", note, "a later turn is no later start")
	orchestrator.Stop()
	testenv.Start(e, echo, "", client.WithID("pending-1"))
	publish(e, "start.collect.pending-2", "0")
	publish(e, "start.echo.bad", "not JSON")

	for _, c := range []struct {
		filter client.Filter
		want   []string
	}{
		{client.Filter{}, []string{"pending-2", "pending-1", "done-2", "blocked", "running", "done-1"}},
		{client.Filter{Limit: 1}, []string{"pending-2"}},
		{client.Filter{Limit: 3}, []string{"pending-2", "pending-1", "done-2"}},
		{client.Filter{Name: "echo"}, []string{"pending-1", "done-2", "done-1"}},
		{client.Filter{Status: events.Pending}, []string{"pending-2", "pending-1"}},
		{client.Filter{Status: events.Blocked}, []string{"blocked"}},
		{client.Filter{Status: events.Running, Limit: 1}, []string{"running"}},
		{client.Filter{Status: events.Completed, Name: "echo"}, []string{"done-2", "done-1"}},
		{client.Filter{Status: events.Failed}, []string{}},
	} {
		assert.Equal(t, c.want, listIDs(e, c.filter), "%+v", c.filter)
	}
}

func TestListMissesNoInstanceThatContinuesAsNew(t *testing.T) {
	t.Parallel()
	const instances = 20
	e := served(t)
	busy, stop := context.WithCancel(e.Ctx)
	var raisers sync.WaitGroup
	defer raisers.Wait()
	defer stop()
	for i := range instances {
		id := testenv.Start(e, counter, 0, client.WithID(strconv.Itoa(i))).ID
		raisers.Go(func() {
			for sent := 0; sent < 200 && busy.Err() == nil; sent++ {
				_, _ = client.Raise(busy, e.Client, id, add, 1) // fails when the test ends
			}
		})
	}
	for range 40 {
		require.Len(t, listIDs(e, client.Filter{}), instances)
	}
}

func TestHistoryGivesEveryEventInOrder(t *testing.T) {
	t.Parallel()
	step, flow := durable.NewActivity[int, int]("step"), durable.NewOrchestration[int, int]("flow")
	e := served(t,
		step.Bind(func(_ context.Context, n int) (int, error) { return n + 1, nil }),
		flow.Bind(func(ctx *durable.Context, n int) (int, error) {
			if err := ctx.Sleep(time.Millisecond); err != nil {
				return 0, err
			}
			return step.Call(ctx, n)
		}))
	_, err := testenv.Call(e, flow, 1, client.WithID("id"))
	require.NoError(t, err)

	var types []events.Type
	for i, event := range e.History("id") {
		assert.Equal(t, i+1, event.Position)
		types = append(types, event.Type)
	}
	assert.Equal(t, []events.Type{
		events.ExecutionStarted, events.TimerCreated, events.TimerFired, events.TaskScheduled, events.TaskCompleted, events.ExecutionCompleted,
	}, types)
}
