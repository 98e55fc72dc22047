package orchestrator

import (
	"errors"
	"fmt"
	"time"

	"github.com/durajet/durajet/internal/spawn"
	"github.com/durajet/durajet/pkg/events"
)

// watchdogTicks is how many parts the turn timeout is counted in. A process that was frozen sees one
// tick, not a timeout.
const watchdogTicks = 10

var errStuck = errors.New("the orchestration's code did not come back")

// decide runs a turn on a goroutine that can be lost. If the code spins or exits, the instance is marked,
// and the next try records that without running any code.
func (i *instance) decide(letters []*letter) (*turn, error) {
	t := &turn{
		registry: i.registry, options: i.replayOptions(), now: i.turnTime(letters), machine: i.machine, mark: i.head.Inbox,
		roomToPark: i.parked.Load() < maxParkedBytes,
	}
	if fault, marked := i.stuck.Load(i.id); marked {
		t.stuck, _ = fault.(*events.Block)
	}
	returned := make(chan bool, 1)
	spawn.Go(func() {
		normally := false
		defer func() { returned <- normally }()
		t.run(letters)
		normally = true
	})

	ticker := time.NewTicker(max(i.TurnTimeout/watchdogTicks, time.Millisecond))
	defer ticker.Stop()
	for progress, stalls := i.watch.Progress(), 0; stalls < watchdogTicks; {
		select {
		case normally := <-returned:
			if !normally {
				return nil, i.abandon("the code called runtime.Goexit")
			}
			return t, nil
		case <-ticker.C:
			if stalls++; i.watch.Progress() != progress {
				progress, stalls = i.watch.Progress(), 1
			}
		case <-i.working.Done():
			i.watch.Abandon()
			i.machine = nil
			return nil, i.working.Err()
		}
	}
	return nil, i.abandon(fmt.Sprintf("the code ran for %v without waiting on its context: it spins, sleeps or does I/O", i.TurnTimeout))
}

func (i *instance) abandon(reason string) error {
	i.watch.Abandon()
	i.machine = nil // it belongs to the lost goroutine
	i.stuck.Store(i.id, &events.Block{Reason: reason})
	return errStuck
}

// turnTime is the latest of the wall clock, the previous turn's time and the fire times that the turn delivers.
func (i *instance) turnTime(letters []*letter) time.Time {
	now := time.Now().Round(0)
	if i.machine != nil && i.machine.Clock.After(now) {
		now = i.machine.Clock
	}
	for _, l := range letters {
		if l.Message != nil && l.Type == events.TimerFired && l.at.After(now) {
			now = l.at
		}
	}
	return now
}
