package metrics

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/index"
)

// hubs surveys the hubs of an account, for a process that serves none of them.
type hubs struct {
	conn *nats.Conn
	only []string

	mu      sync.Mutex
	byName  map[string]*surveyor
	expires time.Time
}

// Hubs reports the gauges of the named hubs, or of all that nc can see, until stop is called. It creates no hub.
func (s *Set) Hubs(nc *nats.Conn, only ...string) (stop func()) {
	return s.add((&hubs{conn: nc, only: only, byName: map[string]*surveyor{}}).read)
}

func (hs *hubs) read(r readings) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.conn.IsConnected() && time.Now().After(hs.expires) {
		hs.discover()
		hs.expires = time.Now().Add(surveyLife)
	}
	var surveys sync.WaitGroup
	var merging sync.Mutex
	for _, s := range hs.byName {
		surveys.Go(func() {
			own := readings{}
			s.read(own)
			merging.Lock()
			defer merging.Unlock()
			maps.Copy(r, own)
		})
	}
	surveys.Wait()
}

// discover keeps the hubs that it knows if it cannot list them, so that each is reported as down.
func (hs *hubs) discover() {
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	names, err := hub.List(ctx, hs.conn)
	if err != nil {
		return
	}
	maps.DeleteFunc(hs.byName, func(name string, _ *surveyor) bool { return !slices.Contains(names, name) })
	for _, name := range names {
		if hs.byName[name] != nil || len(hs.only) > 0 && !slices.Contains(hs.only, name) {
			continue
		}
		if h, err := hub.Open(ctx, hs.conn, name, hub.Options{MustExist: true}); err == nil {
			hs.byName[name] = &surveyor{hub: h, more: func(ctx context.Context) readings { return readInstances(ctx, h) }}
		}
	}
}

func readInstances(ctx context.Context, h *hub.Hub) readings {
	r := readings{}
	for phase, count := range index.Counts(ctx, h) {
		r[of(hubInstances, h.Name, string(phase))] = float64(count)
	}
	return r
}
