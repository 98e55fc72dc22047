package sim_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/timers"
)

// What the model assumes of NATS, besides the history store that package memstore compares.

func openHub(t *testing.T) (*testenv.Env, *hub.Hub) {
	env := testenv.New(t)
	h, err := hub.Open(env.Ctx, env.Conn, testenv.Hub, hub.Options{})
	require.NoError(t, err)
	return env, h
}

func TestADeposedOwnerCanOnlyClearTimers(t *testing.T) {
	env, h := openHub(t)
	store, err := timers.Open(env.Ctx, h.JS, "DURAJET_"+testenv.Hub+"_TIMERS")
	require.NoError(t, err)
	deposed, err := store.Take(env.Ctx, 0)
	require.NoError(t, err)
	timer := timers.Timer{ID: "run.2", Instance: "a", FireAt: time.Now().Add(time.Hour)}
	require.NoError(t, deposed.Set(env.Ctx, timer))
	require.NoError(t, deposed.Pin(env.Ctx, "a"))

	owner, err := store.Take(env.Ctx, 0)
	require.NoError(t, err)
	assert.NotEqual(t, deposed.Epoch(), owner.Epoch())
	assert.ErrorIs(t, deposed.Set(env.Ctx, timer), timers.ErrNotOwner)
	assert.ErrorIs(t, deposed.Pin(env.Ctx, "b"), timers.ErrNotOwner)
	assert.ErrorIs(t, deposed.Unpin(env.Ctx, "a"), timers.ErrNotOwner)
	var pinned []string
	require.NoError(t, owner.EachPinned(env.Ctx, func(id string) error { pinned = append(pinned, id); return nil }))
	assert.Equal(t, []string{"a"}, pinned)

	require.NoError(t, deposed.Clear(env.Ctx, timer))
	require.NoError(t, store.Each(env.Ctx, func(left *timers.Timer) { t.Errorf("%s is left", left.ID) }))
}

func TestAFailedWriteStoresOnlyALeadingPart(t *testing.T) {
	env, h := openHub(t)
	for partition, count := range []int{3, 30} { // singly, and as a batch
		subject, msgs := h.OfPartition(hub.Inbox, partition), make([]*nats.Msg, count)
		for k := range msgs {
			msgs[k] = &nats.Msg{Subject: subject, Header: nats.Header{}, Data: []byte{byte(k)}}
		}
		hub.Guard(msgs[1], 1<<40)
		_, err := h.Inbox.Write(env.Ctx, msgs...)
		require.Error(t, err)
		last, err := h.Inbox.Last(env.Ctx, subject)
		require.NoError(t, err)
		assert.True(t, last == nil || last.Data[0] == 0, "a message behind the refused one is stored")
	}
}
