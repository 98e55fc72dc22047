package orchestrator

import (
	"context"
	"sync"

	"github.com/durajet/durajet/internal/hub"
)

// floor follows the messages of one duty, which are read in order and finished in any order.
type floor struct {
	mu       sync.Mutex
	read     uint64       // sequence of the last message read
	finished hub.Progress // all messages up to here are finished
	open     []*ticket
	advanced chan struct{} // made by a waiter, and closed when read grows
}

// ticket stands for a message that was read.
type ticket struct {
	hub.Progress // once this message and all before it are finished
	finished     bool
}

func newFloor(from hub.Progress) *floor { return &floor{read: from.Cursor, finished: from} }

// add notes that the message of a ticket has been read and passed on.
func (f *floor) add(t *ticket) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.read, f.open = t.Cursor, append(f.open, t)
	if f.advanced != nil {
		close(f.advanced)
		f.advanced = nil
	}
	f.rise()
}

// finish may come before add.
func (f *floor) finish(t *ticket) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t.finished = true
	f.rise()
}

func (f *floor) rise() {
	for len(f.open) > 0 && f.open[0].finished {
		f.finished, f.open = f.open[0].Progress, f.open[1:]
	}
}

func (f *floor) value() hub.Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.finished
}

// awaitRead returns once the message with this sequence has been read.
func (f *floor) awaitRead(ctx context.Context, seq uint64) error {
	for {
		f.mu.Lock()
		if f.read >= seq {
			f.mu.Unlock()
			return nil
		}
		if f.advanced == nil {
			f.advanced = make(chan struct{})
		}
		advanced := f.advanced
		f.mu.Unlock()
		select {
		case <-advanced:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
