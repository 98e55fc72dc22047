package client_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// The status also says that the hub has no orchestrator.
func TestWithNoOrchestratorStartsAndEventsAreStoredNotDecided(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	run := testenv.Start(e, collect, 1)
	assert.False(t, run.Decided)
	receipt, err := client.Raise(e.Ctx, e.Client, run.ID, note, "kept")
	require.NoError(t, err)
	assert.False(t, receipt.Decided)

	status := statusOf(e, run.ID)
	assert.Equal(t, events.Pending, status.Phase)
	assert.Equal(t, "collect", status.Name)
	require.NotEmpty(t, status.WaitingOn)
	assert.Contains(t, status.WaitingOn[0].Summary, "has no orchestrator")
	assert.Empty(t, e.History(run.ID))

	startOrchestrator(e)
	raise(e, run.ID, finish, struct{}{})
	notes, err := run.Result(e.Ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{"kept"}, notes)
}

func TestALaterRefusalShowsInRejectedAndEndsTheWait(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	testenv.Start(e, collect, 0, client.WithID("taken"))
	loser := testenv.Start(e, collect, 0, client.WithID("taken"))
	misshapen, err := e.Client.StartJSON(e.Ctx, "echo", json.RawMessage(`42`))
	require.NoError(t, err)
	raise(e, "nobody", note, "lost")

	startOrchestrator(e)
	var reasons string
	for _, rejection := range untilRejected(e, 3) {
		reasons += rejection.Reason + "\n"
	}
	assert.Contains(t, reasons, `"taken" exists`)
	assert.Contains(t, reasons, "cannot unmarshal number")
	assert.Contains(t, reasons, `"nobody" does not exist`)

	_, err = misshapen.Result(e.Ctx)
	require.ErrorIs(t, err, client.ErrRejected)
	_, err = loser.Result(e.Ctx)
	require.ErrorIs(t, err, client.ErrExists, "although the winner is still running")
}

func TestAPendingStatusShowsTheStartThatWillWin(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	publish(e, "start.echo.id", `not JSON`)
	publish(e, "start.echo.id", `"first"`)
	publish(e, "start.collect.id", `2`)
	publish(e, "start.echo.id", `not JSON`)

	assert.JSONEq(t, `"first"`, string(statusOf(e, "id").Input))
	assert.Equal(t, []string{"id"}, listIDs(e, client.Filter{Name: "echo"}))
	assert.Empty(t, listIDs(e, client.Filter{Name: "collect"}))
	startOrchestrator(e)
	assert.Equal(t, "first", resultOf(e, echo, "id"))
}

func TestAnUndecidedReuseWaitsForItsOwnRun(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	first := startOrchestrator(e)
	_, err := testenv.Call(e, echo, "old", client.WithID("id"))
	require.NoError(t, err)
	first.Stop()

	run := testenv.Start(e, echo, "new", client.WithID("id"), client.WithReuse())
	outputs := make(chan string, 1)
	go func() {
		output, _ := run.Result(e.Ctx)
		outputs <- output
	}()
	startOrchestrator(e)
	assert.Equal(t, "new", receive(e, "the new run ends", outputs))
}
