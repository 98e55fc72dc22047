package hub_test

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
)

func TestManyProcessesCanCreateAHubAtOnce(t *testing.T) {
	env := testenv.New(t)
	counts := make([]int, 20)
	var processes sync.WaitGroup
	for i := range counts {
		nc := env.Connect()
		processes.Go(func() {
			h, err := hub.Open(env.Ctx, nc, "crowd_ed", hub.Options{})
			if assert.NoError(t, err) {
				counts[i], err = h.Partitions(env.Ctx, 0)
				assert.NoError(t, err)
			}
		})
	}
	processes.Wait()
	for _, count := range counts {
		require.Equal(t, hub.DefaultPartitions, count)
	}
	hubs, err := hub.List(env.Ctx, env.Conn)
	require.NoError(t, err)
	require.Equal(t, []string{"crowd_ed", testenv.Hub}, hubs)
}

func TestAHubOfAnotherFormatIsRefused(t *testing.T) {
	env := testenv.New(t)
	h, err := hub.Open(env.Ctx, env.Conn, testenv.Hub, hub.Options{})
	require.NoError(t, err)
	config := h.History.CachedInfo().Config
	config.Metadata = map[string]string{"durajet.format": "99"}
	_, err = h.JS.UpdateStream(env.Ctx, config)
	require.NoError(t, err)
	_, err = hub.Open(env.Ctx, env.Conn, testenv.Hub, hub.Options{})
	require.ErrorContains(t, err, `has format "99"`)
}

func TestBucketsAreOrdinaryKVBuckets(t *testing.T) {
	env := testenv.New(t)
	h, err := hub.Open(env.Ctx, env.Conn, testenv.Hub, hub.Options{})
	require.NoError(t, err)
	_, err = h.State.Write(env.Ctx, h.State.Put("kept", []byte("1")), h.State.Put("gone", []byte("2")), h.State.Delete("gone"))
	require.NoError(t, err)

	kv, err := h.JS.KeyValue(env.Ctx, "DURAJET_test_STATE")
	require.NoError(t, err)
	entry, err := kv.Get(env.Ctx, "kept")
	require.NoError(t, err)
	require.Equal(t, "1", string(entry.Value()))
	_, err = kv.Get(env.Ctx, "gone")
	require.ErrorIs(t, err, jetstream.ErrKeyNotFound)
	env.Until("the deletion leaves nothing behind", func() bool {
		last, err := h.State.Last(env.Ctx, h.State.Subject("gone"))
		require.NoError(t, err)
		return last == nil
	})
}

func TestAnyIDIsOneTokenAndComesBack(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("aZ09_-.*> %/\t\r\n+:@é東🙂")
	for range 2000 {
		id := make([]rune, 1+random.IntN(12))
		for i := range id {
			id[i] = alphabet[random.IntN(len(alphabet))]
		}
		token := hub.EncodeID(string(id))
		require.False(t, strings.ContainsAny(token, ".*> \t\r\n"), token)
		require.Equal(t, string(id), hub.DecodeID(token))
	}
}

func TestAnIDThatIsNotPercentEncodedIsTakenAsTyped(t *testing.T) {
	for _, typed := range []string{"50%", "50%de", "100%.sure", "bob@example.com"} {
		require.Equal(t, typed, hub.DecodeID(typed))
	}
}
