// Package rehearsal runs a build's code over stored histories and keeps nothing, to learn whether it fits them.
package rehearsal

import (
	"context"
	"errors"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/watchdog"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// Build is the code to try.
type Build struct {
	Registry    *durable.Registry
	MaxEvents   int
	TurnTimeout time.Duration
}

// Fault is why a build does not fit a history.
type Fault struct {
	*events.Block
	// Stuck says that the code did not come back, so that its goroutine is lost.
	Stuck bool
}

// Try returns why a run would block under the build, or nil. After the replay it gives the code what the run
// holds for it: inputs kept back by a suspension or a block, a scheduled start, the run after a continue-as-new.
// It uses state up. The only error is ctx's.
func (b Build) Try(ctx context.Context, state *replay.State, history []*events.Event, now time.Time) (*Fault, error) {
	return b.guard(ctx, func(options replay.Options) *events.Block {
		m := replay.Resume(options, state, history)
		defer func() { m.Close() }()
		if m.Continuing() {
			m = replay.New(options)
			m.Step(now, state.NextRun()...)
		} else if fault := m.Replay(); fault != nil || m.Ended != nil {
			return fault
		}
		m.Step(now, release(m.State)...)
		if m.Phase() == events.Pending {
			start := m.NextTimer()
			m.Step(now, &events.Event{Type: events.TimerFired, Run: start.Run, Data: events.Data{Ref: start.Position}})
		}
		if m.Blocked != nil {
			return m.Blocked.Block
		}
		return b.undecodable(history)
	})
}

func release(state *replay.State) []*events.Event {
	if state.Suspended == nil {
		return nil
	}
	return []*events.Event{{Type: events.ExecutionResumed}}
}

// undecodable finds an input that the code has yet to read, and that needs a key which the build lacks.
func (b Build) undecodable(history []*events.Event) *events.Block {
	for _, e := range history {
		if !e.Type.IsInput() {
			continue
		}
		_, badInput := events.Open(b.Registry.Codec(), e.Input)
		_, badOutput := events.Open(b.Registry.Codec(), e.Output)
		if err := errors.Join(badInput, badOutput); err != nil {
			return &events.Block{Reason: err.Error(), Position: e.Position}
		}
	}
	return nil
}

func (b Build) guard(ctx context.Context, code func(replay.Options) *events.Block) (*Fault, error) {
	options := replay.Options{Catalog: b.Registry, MaxEvents: b.MaxEvents, Watch: new(replay.Watch)}
	var block *events.Block
	if err := watchdog.New(b.TurnTimeout).Guard(ctx, options.Watch, func() { block = code(options) }); err != nil {
		options.Watch.Abandon()
		if stuck, ok := errors.AsType[*instance.Stuck](err); ok {
			return &Fault{&events.Block{Reason: stuck.Reason}, true}, nil
		}
		return nil, err
	}
	if block == nil {
		return nil, nil
	}
	return &Fault{Block: block}, nil
}
