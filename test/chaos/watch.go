package main

import (
	"context"
	"hash/crc32"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/wait"
)

// sighting is a turn as it was first read.
type sighting struct {
	Instance string
	Sum      uint32
}

// watch reads the turns as they are stored, for the run's progress and to compare with what is left at the end.
type watch struct {
	mu        sync.Mutex
	sightings map[uint64]sighting  // by stream sequence
	endedAt   map[string]time.Time // of instances that callers started
}

func newWatch(ctx context.Context, h *hub.Hub) *watch {
	w := &watch{sightings: map[uint64]sighting{}, endedAt: map[string]time.Time{}}
	go func() {
		for last := uint64(0); wait.Sleep(ctx, 100*time.Millisecond) == nil; {
			_ = h.History.Follow(ctx, h.Of(hub.History, ">"), last, func(msg *stream.Msg) error { // faults end it
				last = msg.Sequence
				w.see(h, msg)
				return nil
			})
		}
	}()
	return w
}

func sightingOf(h *hub.Hub, msg *stream.Msg) sighting {
	_, id := h.Split(msg.Subject)
	return sighting{id, crc32.ChecksumIEEE(msg.Data)}
}

func (w *watch) see(h *hub.Hub, msg *stream.Msg) {
	seen := sightingOf(h, msg)
	turn, err := history.TurnOf(msg.Header)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sightings[msg.Sequence] = seen
	if err == nil && turn.Phase.Final() && !strings.HasSuffix(seen.Instance, childOf("")) {
		w.endedAt[seen.Instance] = msg.Time
	}
}

func (w *watch) ended() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.endedAt)
}

func (w *watch) snapshot() (map[uint64]sighting, map[string]time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.sightings), maps.Clone(w.endedAt)
}
