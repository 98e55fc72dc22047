package ui

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/timeline"
	"github.com/durajet/durajet/pkg/events"
)

const (
	cacheBytes = 128 << 20
	eventBytes = 1 << 10 // with its share of a row
)

// run is an instance as it stood at one turn. Nothing changes it.
type run struct {
	history []*events.Event
	status  *events.Status
	rows    []*timeline.Row
	turn    turn
	bytes   int
}

// turn identifies a stored turn. Its time tells it from one in a hub that was deleted and made again.
type turn struct {
	seq    uint64
	stored time.Time
}

type runKey struct{ hub, id string }

// runs keeps what open pages show, so that a refresh reads one message unless the instance has moved.
type runs struct {
	mu     sync.Mutex
	cached *simplelru.LRU[runKey, *run]
	bytes  int
}

func newRuns() *runs {
	rs := new(runs)
	rs.cached, _ = simplelru.NewLRU(math.MaxInt, func(_ runKey, evicted *run) { rs.bytes -= evicted.bytes }) // the size is valid
	return rs
}

// of returns the instance that a request names. If it names a run too, that must be the current one.
func (rs *runs) of(h *openHub, r *http.Request) (*run, error) {
	current, err := rs.load(r.Context(), h, r.FormValue("id"))
	if wanted := r.FormValue("run"); err == nil && wanted != "" && wanted != current.status.Run {
		return nil, &refusal{http.StatusGone, "a new run has replaced this one"}
	}
	return current, err
}

func (rs *runs) load(ctx context.Context, h *openHub, id string) (*run, error) {
	if err := events.CheckInstanceID(id); err != nil {
		return nil, err
	}
	last, err := history.Last(ctx, h.stores, id)
	if err != nil {
		return nil, fmt.Errorf("instance %q: %w", id, err)
	}
	key, loaded := runKey{h.Hub(), id}, new(run)
	if last != nil {
		loaded.turn = turn{last.Sequence, last.Time}
	}
	if cached := rs.at(key, loaded.turn); cached != nil {
		return cached, nil
	}
	if loaded.history, loaded.status, err = lookup.Find(ctx, h.stores, id); err != nil {
		return nil, err
	}
	summary := &events.Event{Data: events.Data{Input: loaded.status.Input, Output: loaded.status.Output, CustomStatus: loaded.status.CustomStatus}}
	h.DecodeHistory(append(slices.Clip(loaded.history), summary))
	loaded.status.Input, loaded.status.Output, loaded.status.CustomStatus = summary.Input, summary.Output, summary.CustomStatus
	loaded.rows = timeline.Rows(loaded.history)
	for _, e := range loaded.history {
		loaded.bytes += eventBytes
		for _, part := range partsOf(e) {
			loaded.bytes += len(part)
		}
	}
	if last != nil && len(loaded.history) > 0 {
		rs.keep(key, loaded)
	}
	return loaded, nil
}

// at returns the run if it is cached as of this turn, and forgets one that is not.
func (rs *runs) at(key runKey, latest turn) *run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if cached, ok := rs.cached.Get(key); ok && cached.turn.seq == latest.seq && cached.turn.stored.Equal(latest.stored) {
		return cached
	}
	rs.cached.Remove(key)
	return nil
}

// keep makes room for a run, and keeps it even if it alone is larger than the cache.
func (rs *runs) keep(key runKey, loaded *run) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.cached.Remove(key)
	for rs.bytes+loaded.bytes > cacheBytes && rs.cached.Len() > 0 {
		rs.cached.RemoveOldest()
	}
	rs.cached.Add(key, loaded)
	rs.bytes += loaded.bytes
}
