package events_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

func TestLargePayloadsAreNotCopied(t *testing.T) {
	large := []byte(`"` + strings.Repeat("x", events.MaxInline) + `"`)
	var batch []*events.Event
	for i, data := range []events.Data{{Output: large}, {}, {Name: "{", Input: []byte("null"), Output: large}, {Input: large}, {Ref: 1}} {
		batch = append(batch, &events.Event{Type: events.TaskCompleted, Instance: "a", Run: "r", Position: i + 1, Data: data})
	}
	parts, err := events.EncodeParts(batch)
	require.NoError(t, err)
	assert.Same(t, &large[0], &parts[3][0])

	whole := bytes.Join(parts, nil)
	read, err := events.DecodeBatch(whole)
	require.NoError(t, err)
	assert.True(t, assert.ObjectsAreEqual(batch, read))
	assert.Same(t, &whole[bytes.Index(whole, large[:9])], &read[0].Output[0])
}
