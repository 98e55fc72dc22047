package stream_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
)

func TestALeaderThatHasLostItsFollowersIsNotRead(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	// They all make the hub at once, which none may fail of.
	servers := testenv.Cluster(t)
	hubs := make([]*hub.Hub, len(servers))
	var openers sync.WaitGroup
	for i, s := range servers {
		nc, err := nats.Connect(s.ClientURL(), nats.NoReconnect())
		require.NoError(t, err)
		defer nc.Close()
		openers.Go(func() {
			var err error
			for hubs[i], err = hub.Open(ctx, nc, "test", hub.Options{}); hub.IsUnavailable(err); {
				hubs[i], err = hub.Open(ctx, nc, "test", hub.Options{})
			}
			assert.NoError(t, err)
		})
	}
	openers.Wait()
	require.False(t, t.Failed())

	leader := slices.IndexFunc(servers, func(s *server.Server) bool {
		return s.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, hub.HistoryStream("test"))
	})
	require.GreaterOrEqual(t, leader, 0)
	history, subject := hubs[leader].History, hubs[leader].Of(hub.History, "a")
	_, err := history.Write(ctx, message(subject, 1))
	require.NoError(t, err)
	_, err = history.Last(ctx, subject)
	require.NoError(t, err)

	for _, follower := range slices.Delete(slices.Clone(servers), leader, leader+1) {
		follower.Shutdown()
	}
	time.Sleep(4 * time.Second) // had they only been cut off, they could have a new leader now
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err = history.Last(brief, subject)
	require.Error(t, err)
}

func TestFollowOutlivesItsConsumerAndALostMessage(t *testing.T) {
	ctx, s := open(t)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	seen, goOn := make(chan uint64), make(chan struct{})
	go func() {
		_ = s.Follow(ctx, "s.a", 0, func(msg *stream.Msg) error { seen <- msg.Sequence; <-goOn; return nil })
	}()
	write := func(size int) {
		_, err := s.Write(ctx, &nats.Msg{Subject: "s.a", Data: make([]byte, size)})
		require.NoError(t, err)
	}
	expect := func(seq uint64) {
		select {
		case got := <-seen:
			require.Equal(t, seq, got)
		case <-ctx.Done():
			require.FailNow(t, "a message never came", "sequence %d", seq)
		}
	}
	consumerName := func() string { return <-s.ConsumerNames(ctx).Name() }

	// The second message does not fit the follower's pull, and another takes it: the stream's last is lost.
	write(700 << 10)
	expect(1)
	write(700 << 10)
	thief, err := s.Consumer(ctx, consumerName())
	require.NoError(t, err)
	_, err = thief.Next()
	require.NoError(t, err)
	close(goOn)
	expect(2)

	for name := range s.ConsumerNames(ctx).Name() {
		_ = s.DeleteConsumer(ctx, name) // the follower may have deleted it
	}
	write(1)
	expect(3)
}
