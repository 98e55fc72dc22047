package events_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"math/rand"
	"strconv"
	"strings"
	"testing"
	"testing/quick"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

func roundTrip(t *testing.T, e *events.Event) *events.Event {
	t.Helper()
	encoded, err := events.EncodeBatch([]*events.Event{e})
	require.NoError(t, err)
	decoded, err := events.DecodeBatch(encoded)
	require.NoError(t, err)
	return decoded[0]
}

// allTypes reads the constants from the source, so that a new type cannot go untested.
func allTypes(t *testing.T) (types []events.Type) {
	file, err := parser.ParseFile(token.NewFileSet(), "event.go", nil, 0)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
			types = append(types, events.Type(strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`)))
		}
	}
	require.Contains(t, types, events.TimerFired)
	return types
}

func TestEveryTypeIsAValidCloudEventAndSurvivesTheCodec(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)
	data := events.Data{
		Name: "n", Ref: 1, Input: []byte(`{"a":"<b>"}`), Output: []byte(`12345678901234567890`), Failure: events.NewFailure(io.EOF), Reason: "r", FireAt: at,
		Attempt: 2, Call: 1, Previous: events.NewFailure(&statusError{Code: 1}), Local: true, Timeout: 1500, StartBy: at, Child: "c",
		Key: "k", Parent: &events.Parent{Instance: "p", Run: "r", Position: 3, Call: 2},
		Lineage: &events.Lineage{FirstRun: "f", CreatedAt: at, Keys: []string{"k"}},
		Carried: []events.Raised{{Name: "e", Input: []byte(`true`)}}, Unread: map[string]int{"e": 1},
		Block: &events.Block{Reason: "b", Position: 1, Expected: "x", Actual: "y", Stack: "s"}, Unseen: 1,
	}
	var history []*events.Event
	for i, kind := range allTypes(t) {
		history = append(history, &events.Event{Type: kind, Instance: "東京 a.*/b", Run: "run", Position: i + 1, Time: at, Data: data})
	}

	batch, err := events.EncodeBatch(history)
	require.NoError(t, err)
	decoded, err := events.DecodeBatch(batch)
	require.NoError(t, err)
	assert.Equal(t, history, decoded)

	var parsed []event.Event
	require.NoError(t, json.Unmarshal(batch, &parsed))
	require.Len(t, parsed, len(history))
	for i, cloudEvent := range parsed {
		require.NoError(t, cloudEvent.Validate())
		assert.Equal(t, "run."+strconv.Itoa(i+1), cloudEvent.ID())

		rewritten, err := json.Marshal(cloudEvent)
		require.NoError(t, err)
		var back events.Event
		require.NoError(t, json.Unmarshal(rewritten, &back))
		assert.Equal(t, []any{history[i].Type, history[i].Instance, at, "n"}, []any{back.Type, back.Instance, back.Time, back.Name})
	}
}

func TestPayloadsComeBackByteForByte(t *testing.T) {
	for _, payload := range []string{`{}`, `[]`, `""`, `null`, `0`, `false`, `{"a":1,"a":2}`, `"\u00e9\ud800"`, `12345678901234567890123`} {
		raw := json.RawMessage(payload)
		data := events.Data{Input: raw, Output: raw, Carried: []events.Raised{{Name: "e", Input: raw}}}

		assert.Equal(t, data, roundTrip(t, &events.Event{Run: "run", Position: 1, Data: data}).Data)
	}
}

func TestAnyTextSurvivesAsPayloadAndAsFailure(t *testing.T) {
	property := func(text string, noise []byte) bool {
		payload, err := events.EncodePayload(text)
		require.NoError(t, err)
		sent := &events.Event{Run: "run", Position: 1, Data: events.Data{Input: payload, Failure: events.NewFailure(constantError(noise))}}
		got := roundTrip(t, sent)
		decoded, err := events.DecodePayload[string](got.Input)
		return err == nil && decoded == text && assert.Equal(t, sent.Failure, got.Failure)
	}

	assert.NoError(t, quick.Check(property, &quick.Config{MaxCount: 500, Rand: rand.New(rand.NewSource(1))}))
}

func TestMalformedEventIDIsRefused(t *testing.T) {
	for _, id := range []string{"", "run", "run.0", ".1", "a.b.1", "run.-1"} {
		_, err := events.DecodeBatch([]byte(`[{"id":"` + id + `"}]`))

		assert.ErrorContains(t, err, "is not <run>.<position>", id)
	}
}
