package orchestrator

import (
	"context"
	"fmt"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/spawn"
	"github.com/durajet/durajet/pkg/replay"
)

// watchdogTicks is how many parts the turn timeout is counted in. A process that was frozen sees one
// tick, not a timeout.
const watchdogTicks = 10

// Guard runs code on a goroutine that can be lost, and gives up on it if it spins or exits.
func (e *engine) Guard(ctx context.Context, watch *replay.Watch, code func()) error {
	returned := make(chan bool, 1)
	spawn.Go(func() {
		normally := false
		defer func() { returned <- normally }()
		code()
		normally = true
	})

	ticker := time.NewTicker(max(e.TurnTimeout/watchdogTicks, time.Millisecond))
	defer ticker.Stop()
	for progress, stalls := watch.Progress(), 0; stalls < watchdogTicks; {
		select {
		case normally := <-returned:
			if !normally {
				return &instance.Stuck{Reason: "the code called runtime.Goexit"}
			}
			return nil
		case <-ticker.C:
			if stalls++; watch.Progress() != progress {
				progress, stalls = watch.Progress(), 1
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return &instance.Stuck{Reason: fmt.Sprintf("the code ran for %v without waiting on its context: it spins, sleeps or does I/O", e.TurnTimeout)}
}
