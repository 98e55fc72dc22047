package hub_test

import (
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

var canonical = regexp.MustCompile(`^([A-Za-z0-9_-]|%[0-9A-F]{2})+$`)

func FuzzAnIDAsTypedOrEncodedMeansOneInstance(f *testing.F) {
	for _, typed := range []string{"order-1", "bob@example.com", "a.*.>", "50%", "50%de", "%2541", "%c3%a9", "%00", "a+b c", "東京", "\xff", " "} {
		f.Add(typed)
	}
	subjects := hub.SubjectsOf("test")
	f.Fuzz(func(t *testing.T, typed string) {
		id := hub.DecodeID(typed)
		require.True(t, utf8.ValidString(id) || id == typed, "decoding must not turn text into something else")
		if !strings.Contains(typed, "%") {
			require.Equal(t, typed, id)
		}
		if events.CheckInstanceID(id) != nil {
			return
		}
		subject := subjects.OfInstance(hub.History, id)
		kind, token := subjects.Split(subject)
		require.Equal(t, hub.History, kind)
		require.Regexp(t, canonical, token)
		require.True(t, server.IsValidPublishSubject(subject))
		require.Equal(t, id, hub.DecodeID(token))
		require.Less(t, hub.PartitionOf(id, 7), 7)
	})
}

// Short ids over the characters that the encoding itself uses are the ones that could collide.
func TestNoTwoIDsShareASubjectAndAnyLanguageCanDecodeOne(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(3, 4)), []rune("%25eE.+ é")
	ids := map[string]string{}
	for range 20_000 {
		letters := make([]rune, 1+random.IntN(5))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		id := string(letters)
		token := hub.EncodeID(id)
		if other, taken := ids[token]; taken {
			require.Equal(t, other, id)
		}
		ids[token] = id
		decoded, err := url.QueryUnescape(token) // the one that takes + for a space
		require.NoError(t, err)
		require.Equal(t, id, decoded)
	}
}
