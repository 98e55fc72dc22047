package stream_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
)

func open(t *testing.T) (context.Context, *stream.Stream) {
	t.Helper()
	t.Parallel()
	env := testenv.New(t)
	js, err := jetstream.New(env.Conn)
	require.NoError(t, err)
	_, err = js.CreateStream(env.Ctx, jetstream.StreamConfig{Name: "S", Subjects: []string{"s.>"}, AllowAtomicPublish: true, AllowDirect: true})
	require.NoError(t, err)
	s, err := stream.Open(env.Ctx, js, "S")
	require.NoError(t, err)
	return env.Ctx, s
}

func message(subject string, n int) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: []byte(strconv.Itoa(n)), Header: nats.Header{}}
}

func TestOneRefusedWriteSpoilsNoOtherInItsBatch(t *testing.T) {
	ctx, s := open(t)
	var writers sync.WaitGroup
	for n := range 500 {
		writers.Go(func() {
			subject, wrong := "s."+strconv.Itoa(n), n%100 == 50
			guard := map[bool]uint64{true: 99999}[wrong]
			seq, err := s.Write(ctx, hub.Guard(message(subject, n), guard))
			if wrong {
				assert.True(t, stream.GuardFailed(err), "%v", err)
				return
			}
			stored, getErr := s.At(ctx, seq)
			if assert.NoError(t, errors.Join(err, getErr)) {
				assert.Equal(t, subject, stored.Subject)
			}
		})
	}
	writers.Wait()
	info, err := s.Info(ctx)
	require.NoError(t, err)
	require.EqualValues(t, 495, info.State.Msgs)
}

func TestWritesThatWaitTogetherShareACommit(t *testing.T) {
	ctx, s := open(t)
	var writers sync.WaitGroup
	for n := range 900 {
		writers.Go(func() {
			_, err := s.Write(ctx, message("s.x", n))
			assert.NoError(t, err)
		})
	}
	writers.Wait()
	batched := 0
	require.NoError(t, s.Scan(ctx, "s.x", 1, func(msg *stream.Msg) error {
		batched += len(msg.Header.Values("Nats-Batch-Id"))
		return nil
	}))
	require.Positive(t, batched)
}

func TestNothingOfAWriteIsStoredAfterItsFirstRefusedMessage(t *testing.T) {
	for _, count := range []int{3, 40} {
		t.Run(strconv.Itoa(count), func(t *testing.T) {
			ctx, s := open(t)
			var msgs []*nats.Msg
			for n := range count {
				msgs = append(msgs, message("s."+strconv.Itoa(n), n))
			}
			hub.Guard(msgs[1], 99999)
			_, err := s.Write(ctx, msgs...)
			require.True(t, stream.Refused(err))
			last, err := s.Last(ctx, "s.>")
			require.NoError(t, err)
			require.Equal(t, "s.0", last.Subject)
		})
	}
}

func TestScanAndFollowReadOneSubjectInOrder(t *testing.T) {
	const count = 5000
	ctx, s := open(t)
	var msgs []*nats.Msg
	for n := range count {
		msgs = append(msgs, message("s.a", n), message("s.b", n))
	}
	_, err := s.Write(ctx, msgs...)
	require.NoError(t, err)

	enough, next := errors.New("enough"), 0
	expect := func(msg *stream.Msg) error {
		require.Equal(t, "s.b "+strconv.Itoa(next), msg.Subject+" "+string(msg.Data))
		if next++; next == count {
			return enough
		}
		return nil
	}
	require.ErrorIs(t, s.Scan(ctx, "s.b", 1, expect), enough)
	next = 10
	require.ErrorIs(t, s.Follow(ctx, "s.b", 20, expect), enough)
}
