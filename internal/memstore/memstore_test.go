package memstore_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/memstore"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/events"
)

// These tests keep the simulator's store true: each runs against it and against JetStream.

type store interface {
	instance.Store
	RemoveThrough(id string, seq uint64)
	Damage(id string)
}

type jetStream struct {
	history.Store
	t   *testing.T
	hub *hub.Hub
}

func newJetStream(t *testing.T) jetStream {
	env := testenv.New(t)
	h, err := hub.Open(env.Ctx, env.Conn, testenv.Hub, hub.Options{})
	require.NoError(t, err)
	return jetStream{history.StoreOf(h), t, h}
}

func (s jetStream) RemoveThrough(id string, seq uint64) {
	subject := jetstream.WithPurgeSubject(s.hub.OfInstance(hub.History, id))
	require.NoError(s.t, s.hub.History.Purge(s.t.Context(), subject, jetstream.WithPurgeSequence(seq+1)))
}

func (s jetStream) Damage(id string) {
	_, err := s.hub.History.Write(s.t.Context(), &nats.Msg{Subject: s.hub.OfInstance(hub.History, id)})
	require.NoError(s.t, err)
}

func isGuard(err error) bool { return errors.Is(err, memstore.ErrGuard) || stream.GuardFailed(err) }

// subject is one instance in a store.
type subject struct {
	*testing.T
	store
	id string
}

func turnAt(run string, position int) []*events.Event {
	if position == 1 {
		return []*events.Event{{Type: events.ExecutionStarted, Run: run, Position: 1}}
	}
	return []*events.Event{{Type: events.EventRaised, Run: run, Position: position}}
}

func (s subject) try(head history.Head, batch []*events.Event) (history.Head, error) {
	return s.Append(s.Context(), s.id, head, history.Turn{}, batch, len(batch) > 0 && batch[0].Position == 1)
}

func (s subject) add(head history.Head, batch []*events.Event) history.Head {
	s.Helper()
	next, err := s.try(head, batch)
	require.NoError(s, err)
	return next
}

func (s subject) refuses(head history.Head, batch []*events.Event) {
	s.Helper()
	_, err := s.try(head, batch)
	require.True(s, isGuard(err), "got %v", err)
}

func (s subject) purge(head history.Head) (history.Head, error) {
	return s.Purge(s.Context(), head, &history.Remains{Instance: s.id, Inbox: 9, Runs: []string{"one"}})
}

// is checks that both kinds of read show a head, and returns the run.
func (s subject) is(head history.Head) *history.Run {
	s.Helper()
	last, err := s.LastSeq(s.Context(), s.id)
	require.NoError(s, err)
	require.Equal(s, head.Seq, last)
	run, err := s.LoadAny(s.Context(), s.id)
	require.NoError(s, err)
	if head.Seq == 0 {
		require.Nil(s, run)
	} else {
		require.Equal(s, head, run.Head)
	}
	return run
}

var none history.Head

var behaviours = map[string]func(s subject){
	"only a turn that follows the newest is stored": func(s subject) {
		s.is(none)
		first := s.add(none, turnAt("one", 1))
		s.refuses(none, turnAt("two", 1))
		second := s.add(first, turnAt("one", 2))
		s.refuses(first, turnAt("one", 2))
		assert.Len(s, s.is(second).Events, 2)
	},
	"another instance's turns leave the guard alone": func(s subject) {
		first := s.add(none, turnAt("one", 1))
		subject{s.T, s.store, s.id + ".other"}.add(none, turnAt("two", 1))
		s.is(s.add(first, turnAt("one", 2)))
	},
	"a turn is a copy, and keeps its header": func(s subject) {
		batch, turn := turnAt("one", 1), history.Turn{Sent: 1, Epoch: 2, Inbox: 3, Refused: &history.Refused{Inbox: 3, Kind: "exists", Reason: "é\r\n"}}
		head, err := s.Append(s.Context(), s.id, none, turn, batch, true)
		require.NoError(s, err)
		batch[0].Name = "changed since"
		run := s.is(head)
		assert.Equal(s, turn, run.Turn)
		assert.Empty(s, run.State.Started.Name)
	},
	"an empty turn moves the guard and adds no event": func(s subject) {
		first := s.add(none, turnAt("one", 1))
		head := first
		for range 4 { // past the length at which JetStream is read another way
			head = s.add(head, nil)
		}
		s.refuses(first, turnAt("one", 2))
		assert.Len(s, s.is(head).Events, 1)
	},
	"a rollup replaces the run, unless its guard fails": func(s subject) {
		first := s.add(none, turnAt("one", 1))
		second := s.add(first, turnAt("one", 2))
		s.refuses(first, turnAt("two", 1))
		assert.Len(s, s.is(second).Events, 2)
		run := s.is(s.add(second, turnAt("two", 1)))
		require.Len(s, run.Events, 1)
		assert.Equal(s, "two", run.Events[0].Run)
	},
	"a tombstone is guarded, and guards": func(s subject) {
		first := s.add(none, turnAt("one", 1))
		second := s.add(first, nil)
		_, err := s.purge(first)
		require.True(s, isGuard(err), "got %v", err)
		tombstone, err := s.purge(second)
		require.NoError(s, err)
		assert.Equal(s, history.Turn{Purged: true, Inbox: 9, Runs: []string{"one"}}, s.is(tombstone).Turn)
		s.refuses(none, turnAt("one", 1))
		s.refuses(second, turnAt("one", 2))
	},
	"with its tombstone gone, an id is as if it had never been used": func(s subject) {
		tombstone, err := s.purge(s.add(none, turnAt("one", 1)))
		require.NoError(s, err)
		s.RemoveThrough(s.id, tombstone.Seq)
		s.is(none)
		s.refuses(tombstone, turnAt("two", 1))
		s.is(s.add(none, turnAt("one", 1)))
	},
	"removing a tombstone spares the run that has replaced it": func(s subject) {
		tombstone, err := s.purge(s.add(none, turnAt("one", 1)))
		require.NoError(s, err)
		next := s.add(tombstone, turnAt("two", 1))
		s.RemoveThrough(s.id, tombstone.Seq)
		s.is(next)
	},
	"a damaged history is unreadable, and can be purged": func(s subject) {
		s.Damage(s.id)
		_, err := s.LoadAny(s.Context(), s.id)
		require.ErrorIs(s, err, history.ErrUnreadable)
		last, err := s.LastSeq(s.Context(), s.id)
		require.NoError(s, err)
		tombstone, err := s.purge(history.Head{Seq: last})
		require.NoError(s, err)
		s.is(tombstone)
	},
	"of writers with heads of any age, the one with the newest wins": func(s subject) {
		random, heads := rand.New(rand.NewPCG(1, 0)), []history.Head{s.add(none, turnAt("one", 1))}
		for length := 1; len(heads) < 30; {
			position := []int{1, length + 1, length + 1}[random.IntN(3)]
			if newest := heads[len(heads)-1]; random.IntN(2) == 0 {
				heads, length = append(heads, s.add(newest, turnAt("one", position))), position
			} else if stale := heads[random.IntN(len(heads))]; stale.Seq != newest.Seq {
				s.refuses(stale, turnAt("one", position))
			}
			require.Len(s, s.is(heads[len(heads)-1]).Events, length)
		}
	},
}

func TestBothStoresBehaveAlike(t *testing.T) {
	for kind, store := range map[string]store{"memory": new(memstore.Store), "JetStream": newJetStream(t)} {
		for name, behaviour := range behaviours {
			t.Run(kind+"/"+name, func(t *testing.T) { behaviour(subject{t, store, name}) })
		}
	}
}
