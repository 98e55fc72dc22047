package watchdog

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/replay"
)

func TestTurnsThatShareTheCoresGetLonger(t *testing.T) {
	const timeout = 50 * time.Millisecond
	others, stuck := int64(4*runtime.GOMAXPROCS(0)), make(chan struct{})
	defer close(stuck)
	slow.Add(others)
	began := time.Now()
	require.ErrorContains(t, New(timeout).Guard(t.Context(), new(replay.Watch), func() { <-stuck }), "without waiting")
	assert.GreaterOrEqual(t, time.Since(began), 4*timeout)
	assert.Zero(t, slow.Add(-others))
}
