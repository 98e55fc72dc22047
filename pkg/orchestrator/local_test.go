package orchestrator

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

func TestALocalQueueIsBoundedByBytesAndTakesTheLargestInputWhenItHasRoom(t *testing.T) {
	queue, count := &localQueue{slots: make(chan struct{}, 1000)}, 0
	for queue.enter(1 << 20) {
		count++
	}
	require.Equal(t, 256, count)
	for !queue.hasRoom() {
		queue.leave(1 << 20)
	}
	require.True(t, queue.enter(events.MaxPayload))
}
