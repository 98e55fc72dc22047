package client_test

import (
	"context"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// waitInBackground returns once the wait has subscribed, and gives the wait's error when it ends.
func waitInBackground(e *testenv.Env, id string) <-chan error {
	ended, before := make(chan error, 1), e.Conn.NumSubscriptions()
	go func() {
		_, err := client.Attach(e.Client, collect, id).Result(e.Ctx)
		ended <- err
	}()
	e.Until("the wait has begun", func() bool { return e.Conn.NumSubscriptions() > before })
	return ended
}

func TestWaitReturnsOnBlocked(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	run := testenv.Start(e, broken, "out of range")
	ended := waitInBackground(e, run.ID)
	startOrchestrator(e)

	err := receive(e, "the wait ends", ended)
	require.ErrorIs(t, err, client.ErrBlocked)
	require.ErrorContains(t, err, "out of range")
	assert.Equal(t, events.Blocked, waitFor(e, run.ID).Phase)
}

func TestWaitRidesOutAServerRestart(t *testing.T) {
	t.Parallel()
	e := served(t)
	run := testenv.Start(e, collect, 0)
	ended := waitInBackground(e, run.ID)
	e.StopServer()
	e.StartServer()
	e.Until("the client has reconnected", func() bool { return e.Conn.Stats().Reconnects > 0 && e.Conn.IsConnected() })

	raise(e, run.ID, finish, struct{}{})
	assert.NoError(t, receive(e, "the wait ends", ended))
}

func TestWaitEndsWithItsContextOrItsConnection(t *testing.T) {
	t.Parallel()
	e := served(t)
	run := testenv.Start(e, collect, 0)
	brief, cancel := context.WithTimeout(e.Ctx, 50*time.Millisecond)
	defer cancel()
	_, err := run.Wait(brief)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	ended := waitInBackground(e, run.ID)
	e.Conn.Close()
	assert.ErrorIs(t, receive(e, "the wait ends", ended), nats.ErrConnectionClosed)
}

type quotaError struct{ Limit int }

func (e *quotaError) Error() string { return fmt.Sprint("over the quota of ", e.Limit) }

func TestResultAnswersIsAndAsForTheActivitysError(t *testing.T) {
	t.Parallel()
	errDeclined := durable.NewError("declined", "card declined")
	charge, flow := durable.NewActivity[int, int]("charge"), durable.NewOrchestration[int, int]("flow")
	e := served(t, flow.Bind(charge.Call), charge.Bind(func(context.Context, int) (int, error) {
		return 0, fmt.Errorf("%w: %w: %w", errDeclined, &quotaError{7}, fs.ErrNotExist)
	}))
	run := testenv.Start(e, flow, 0)
	for range 2 { // from the notice, then from the history
		_, err := run.Result(e.Ctx)
		require.ErrorIs(t, err, errDeclined)
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.NotErrorIs(t, err, durable.ErrCancelled)
		var quota *quotaError
		require.ErrorAs(t, err, &quota)
		assert.Equal(t, 7, quota.Limit)
		var call *durable.CallError
		require.ErrorAs(t, err, &call)
		assert.Equal(t, "charge", call.Name)
	}
}
