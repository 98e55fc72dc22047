package events_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

func TestCleanPayloadNamesWhatIsWrong(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	for text, want := range map[string]string{
		"Tokyo":                                  "not JSON",
		"1 2":                                    "not JSON",
		"\"\xff\"":                               "not UTF-8",
		nested(events.MaxNesting + 1):            "nested too deeply",
		strings.Repeat("1", events.MaxPayload+1): "the limit is 64 MiB",
	} {
		_, err := events.CleanPayload([]byte(text))
		assert.ErrorContains(t, err, want)
	}
	for text, want := range map[string]string{"\ufeff 1\r\n": "1", " \n": "", nested(events.MaxNesting): nested(events.MaxNesting)} {
		payload, err := events.CleanPayload([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, string(roundTrip(t, &events.Event{Run: "run", Position: 1, Data: events.Data{Input: payload}}).Input))
	}
}

func TestInstanceIDIsAnyTextUpToTheLimit(t *testing.T) {
	for _, id := range []string{"a.*>", "two words/東京", strings.Repeat("x", 256)} {
		assert.NoError(t, events.CheckInstanceID(id))
	}
	for id, want := range map[string]string{" ": "blank", "\xff": "not UTF-8", strings.Repeat("é", 129): "258 bytes"} {
		assert.ErrorContains(t, events.CheckInstanceID(id), want)
	}
}

func TestDerivedIDDependsOnWhereItsPartsDivide(t *testing.T) {
	assert.NotEqual(t, events.DeriveID("ab", "c"), events.DeriveID("a", "bc"))
	assert.NoError(t, events.CheckName("run", events.DeriveID("anything at all")))
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	assert.Equal(t, "東…", events.Clip("東京都庁", 8))
	assert.Equal(t, "東京", events.Clip("東京", 6))
}
