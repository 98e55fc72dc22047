package watchdog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/watchdog"
	"github.com/durajet/durajet/pkg/replay"
)

func TestAPanicInATurnMakesItStuckAndNotTheProcessEnd(t *testing.T) {
	err := watchdog.New(time.Minute).Guard(t.Context(), new(replay.Watch), func() { panic("boom") })
	require.Equal(t, &instance.Stuck{Reason: "the turn panicked: boom"}, err)
}
