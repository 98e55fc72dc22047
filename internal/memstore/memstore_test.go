package memstore_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/memstore"
	"github.com/durajet/durajet/pkg/events"
)

func TestTurnsAreCopiedGuardedAndPurged(t *testing.T) {
	var store memstore.Store
	ctx, started := t.Context(), &events.Event{Type: events.ExecutionStarted, Run: "run", Position: 1}
	raised := []*events.Event{{Type: events.EventRaised, Run: "run", Position: 2}}
	first, err := store.Append(ctx, "a", history.Head{}, history.Turn{}, []*events.Event{started}, true)
	require.NoError(t, err)
	second, err := store.Append(ctx, "a", first, history.Turn{Inbox: 9}, raised, false)
	require.NoError(t, err)
	started.Name = "changed since"

	_, err = store.Append(ctx, "a", first, history.Turn{}, raised, false)
	assert.ErrorIs(t, err, memstore.ErrGuard)
	run, err := store.LoadAny(ctx, "a")
	require.NoError(t, err)
	assert.Equal(t, second, run.Head)
	assert.Equal(t, 2, run.State.Length)
	assert.Empty(t, run.State.Started.Name)

	_, err = store.Purge(ctx, first, &history.Remains{Instance: "a"})
	assert.ErrorIs(t, err, memstore.ErrGuard)
	_, err = store.Purge(ctx, second, &history.Remains{Instance: "a"})
	require.NoError(t, err)
	run, err = store.LoadAny(ctx, "a")
	require.NoError(t, err)
	assert.True(t, run.Purged)
	assert.EqualValues(t, 9, run.Inbox)
}
