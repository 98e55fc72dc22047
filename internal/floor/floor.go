// Package floor follows the messages of one duty, which are read in order and finished in any order.
package floor

import (
	"container/list"
	"context"
	"sync"

	"github.com/durajet/durajet/internal/hub"
)

// Floor knows how far a duty has read, and up to where all its messages are finished.
type Floor struct {
	mu       sync.Mutex
	read     hub.Progress  // at the last message read
	finished hub.Progress  // all messages up to here are finished
	open     list.List     // of the *Ticket that are not finished, so one that is stuck keeps no other in memory
	advanced chan struct{} // made by a waiter, and closed when read grows
}

// Ticket stands for a message that was read.
type Ticket struct {
	progress hub.Progress // once this message and all before it are finished
	finished bool
	element  *list.Element
}

// New returns the floor of a duty that begins at from.
func New(from hub.Progress) *Floor { return &Floor{read: from, finished: from} }

// Pass hands the next message of an inbox to post, unless a router had forwarded it before. intake is its
// sequence in the intake, if it came that way. One goroutine at a time may call Pass or Skip.
func (f *Floor) Pass(seq, intake uint64, post func(*Ticket) error) error {
	routed := f.Read().Routed
	if intake != 0 && intake <= routed {
		f.Skip(seq)
		return nil
	}
	t := &Ticket{progress: hub.Progress{Cursor: seq, Routed: max(routed, intake)}}
	if err := post(t); err != nil {
		return err
	}
	f.add(t)
	return nil
}

// Skip notes that the messages up to seq have been read, and need nothing more.
func (f *Floor) Skip(seq uint64) {
	f.add(&Ticket{progress: hub.Progress{Cursor: seq, Routed: f.Read().Routed}, finished: true})
}

func (f *Floor) add(t *Ticket) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.read, t.element = t.progress, f.open.PushBack(t)
	if f.advanced != nil {
		close(f.advanced)
		f.advanced = nil
	}
	if t.finished {
		f.drop(t)
	}
}

// Finish says that a message is dealt with. It may come before Pass has returned.
func (f *Floor) Finish(t *Ticket) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.finished = true; t.element != nil {
		f.drop(t)
	}
}

// drop leaves a finished ticket's progress to the open one before it.
func (f *Floor) drop(t *Ticket) {
	if before := t.element.Prev(); before == nil {
		f.finished = t.progress
	} else {
		earlier, _ := before.Value.(*Ticket)
		earlier.progress = t.progress
	}
	f.open.Remove(t.element)
	t.element = nil
}

// Value is where a new owner would begin.
func (f *Floor) Value() hub.Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.finished
}

// Read is how far messages have been read and passed on.
func (f *Floor) Read() hub.Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.read
}

// AwaitRead returns once the message with this sequence has been read.
func (f *Floor) AwaitRead(ctx context.Context, seq uint64) error {
	for {
		f.mu.Lock()
		if f.read.Cursor >= seq {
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
