// Package watchdog runs authors' code so that it cannot hang its caller.
package watchdog

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// ticks is how many parts the turn timeout is counted in. A process that was frozen sees one
// tick, not a timeout.
const ticks = 10

// slow counts the turns of this process that have run for a tick. When they outnumber the cores, as they do with
// a burst of large payloads, each gets only a share of the time, and so up to maxStretch times as long.
var slow atomic.Int64

const maxStretch = 10

func share() float64 {
	return max(1.0/maxStretch, min(1, float64(runtime.GOMAXPROCS(0))/float64(slow.Load())))
}

// Dog gives up on code that runs for Timeout without waiting. Go starts a goroutine.
type Dog struct {
	Timeout time.Duration
	Go      func(func())
}

// New returns a Dog that leaves no idle goroutine behind.
func New(timeout time.Duration) Dog { return Dog{timeout, func(code func()) { go code() }} }

var errExited error = &instance.Stuck{Reason: "the code called runtime.Goexit"}

// Guard runs code on a goroutine that can be lost, and gives up on it if it spins, exits or panics.
func (d Dog) Guard(ctx context.Context, watch *replay.Watch, code func()) error {
	returned := make(chan error, 1)
	d.Go(func() {
		err := errExited
		defer func() {
			// Authors' panics are caught nearer to them. This one is the engine's, and still must stop no other instance.
			if value := recover(); value != nil {
				err = &instance.Stuck{Reason: events.Clip(fmt.Sprint("the turn panicked: ", value), 1<<10)}
			}
			returned <- err
		}()
		code()
		err = nil
	})

	ticker := time.NewTicker(max(d.Timeout/ticks, time.Millisecond))
	defer ticker.Stop()
	counted := false
	defer func() {
		if counted {
			slow.Add(-1)
		}
	}()
	for progress, stalls := watch.Progress(), 0.0; stalls < ticks; {
		select {
		case err := <-returned:
			return err
		case <-ticker.C:
			if !counted {
				counted = true
				slow.Add(1)
			}
			if stalls += share(); watch.Progress() != progress {
				progress, stalls = watch.Progress(), 1
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return &instance.Stuck{Reason: fmt.Sprintf("the code ran for %v without waiting on its context: it spins, sleeps or does I/O", d.Timeout)}
}
