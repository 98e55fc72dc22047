package ui

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

var errNoNATS = &refusal{http.StatusServiceUnavailable, "the connection to NATS is down"}

// hubs opens each hub when it is first asked for. It creates none.
type hubs struct {
	conn  *nats.Conn
	only  string
	codec events.Codec

	mu     sync.Mutex
	opened map[string]*openHub
}

type openHub struct {
	*client.Client
	stores      *hub.Hub
	survey      memo[*client.Overview]
	gates       memo[[]gateView]
	scheduleIDs memo[[]string]
	batches     *lru.Cache[string, *batch]
}

func (h *openHub) overview(r *http.Request) (*client.Overview, error) {
	return h.survey.get(func() (*client.Overview, error) { return h.Overview(r.Context()) })
}

func (hs *hubs) list(r *http.Request) ([]string, error) {
	if !hs.conn.IsConnected() {
		return nil, errNoNATS
	}
	names, err := client.Hubs(r.Context(), hs.conn)
	return slices.DeleteFunc(append([]string{}, names...), hs.hides), err
}

func (hs *hubs) hides(name string) bool { return hs.only != "" && name != hs.only }

func (hs *hubs) open(ctx context.Context, name string) (*openHub, error) {
	if hs.hides(name) {
		return nil, fmt.Errorf("%w: %q", client.ErrNoHub, name)
	}
	if !hs.conn.IsConnected() {
		return nil, errNoNATS
	}
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if h := hs.opened[name]; h != nil {
		return h, nil
	}
	stores, err := hub.Open(ctx, hs.conn, name, hub.Options{MustExist: true})
	if err != nil {
		return nil, err
	}
	c, err := client.Open(ctx, hs.conn, name, client.WithCodec(hs.codec))
	if err != nil {
		return nil, err
	}
	batches, _ := lru.New[string, *batch](maxBatches) // the size is valid
	hs.opened[name] = &openHub{Client: c, stores: stores, batches: batches}
	return hs.opened[name], nil
}

// inHub gives an endpoint the hub that the path names.
func inHub[T any](s *Server, compute func(*openHub, *http.Request) (T, error)) endpoint[T] {
	return func(r *http.Request) (zero T, _ error) {
		h, err := s.hubs.open(r.Context(), r.PathValue("hub"))
		if err != nil {
			return zero, err
		}
		return compute(h, r)
	}
}
