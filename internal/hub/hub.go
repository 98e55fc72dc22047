// Package hub knows a hub's subjects, streams and buckets, and creates them.
package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// Format is the version of everything that a hub stores.
const Format = "1"

const (
	formatKey  = "durajet.format"
	minPayload = 1 << 20
)

// ErrNotFound is the error of opening a hub that does not exist.
var ErrNotFound = errors.New("no such hub")

// Hub is an open hub.
type Hub struct {
	Subjects
	Name string
	Conn *nats.Conn
	JS   jetstream.JetStream

	Intake, Inbox, History, Tasks, Rejected *stream.Stream
	// State holds the table of leases, the strikes and progress of tasks, and the purges that are to be finished.
	State *Bucket
	// Parcels holds large payloads on their way, and Bodies large turns and rejections. They are apart because
	// workers and clients write parcels, and whoever may write to an object store can replace anything in it.
	Parcels, Bodies *Objects
}

// Options say how to make a hub that does not exist.
type Options struct {
	MustExist bool
	// Replicas is how many servers keep each stream. Zero means 3 on a cluster, and 1 otherwise.
	Replicas int
}

func storeName(hub, store string) string { return "DURAJET_" + hub + "_" + store }

// HistoryStream is the name of a hub's stream of turns.
func HistoryStream(hub string) string { return storeName(hub, "HISTORY") }

// TimerBucket is the name of the hub's bucket of timers.
func (h *Hub) TimerBucket() string { return storeName(h.Name, "TIMERS") }

// Open opens a hub, and creates it if need be. Any number of processes can do that at once.
func Open(ctx context.Context, nc *nats.Conn, name string, options Options) (*Hub, error) {
	if err := events.CheckName("hub", name); err != nil {
		return nil, err
	}
	if err := checkServer(nc); err != nil {
		return nil, err
	}
	return stream.UnlessDenied(ctx, nc, storeName(name, ""), func(ctx context.Context) (*Hub, error) {
		for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
			// A cluster can deny a stream that it has just made for another process.
			h, err := open(ctx, nc, name, options)
			missing := errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrBucketNotFound)
			if !missing || nc.ConnectedClusterName() == "" || time.Since(began) > stream.Timeout {
				return h, err
			}
		}
	})
}

func open(ctx context.Context, nc *nats.Conn, name string, options Options) (*Hub, error) {
	js, err := jetstream.New(nc, jetstream.WithPublishAsyncTimeout(stream.Timeout), jetstream.WithPublishAsyncMaxPending(1<<14))
	if err != nil {
		return nil, err
	}
	h := &Hub{Subjects: SubjectsOf(name), Name: name, Conn: nc, JS: js}
	history, err := js.Stream(ctx, HistoryStream(name))
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound) && options.MustExist:
		return nil, fmt.Errorf("%w: %q", ErrNotFound, name)
	case errors.Is(err, jetstream.ErrStreamNotFound):
		if history, err = h.create(ctx, options.Replicas); err != nil {
			return nil, fmt.Errorf("create hub %s: %w", name, err)
		}
	case err != nil:
		return nil, fmt.Errorf("open hub %s: %w", name, explain(nc, err))
	}
	if format := history.CachedInfo().Config.Metadata[formatKey]; format != Format {
		return nil, fmt.Errorf("hub %s has format %q and this build reads format %q: run the build that matches the hub", name, format, Format)
	}
	return h, h.attach(ctx)
}

func (h *Hub) attach(ctx context.Context) (err error) {
	for store, handle := range map[string]**stream.Stream{
		"INTAKE": &h.Intake, "INBOX": &h.Inbox, "HISTORY": &h.History, "TASKS": &h.Tasks, "REJECTED": &h.Rejected,
	} {
		if *handle, err = stream.Open(ctx, h.JS, storeName(h.Name, store)); err != nil {
			return err
		}
	}
	if h.State, err = OpenBucket(ctx, h.JS, storeName(h.Name, "STATE")); err != nil {
		return err
	}
	if h.Parcels, err = openObjects(ctx, h.JS, storeName(h.Name, "OBJECTS")); err != nil {
		return err
	}
	h.Bodies, err = openObjects(ctx, h.JS, storeName(h.Name, "BODIES"))
	return err
}

// create makes the history stream last, so that a hub that has one has everything.
func (h *Hub) create(ctx context.Context, replicas int) (history jetstream.Stream, err error) {
	if replicas, err = h.createObjects(ctx, replicas); err != nil {
		return nil, err
	}
	if err := h.createNotices(ctx, replicas); err != nil {
		return nil, err
	}
	under := func(store string, kinds ...string) jetstream.StreamConfig {
		config := jetstream.StreamConfig{Name: storeName(h.Name, store), AllowRollup: store == "HISTORY", AllowMsgTTL: store == "HISTORY"}
		for _, kind := range kinds {
			config.Subjects = append(config.Subjects, h.Of(kind, ">"))
		}
		return config
	}
	for _, config := range []jetstream.StreamConfig{
		bucketConfig(storeName(h.Name, "STATE")), bucketConfig(h.TimerBucket()),
		under("INTAKE", Start, Raise, Update, Cancel, Terminate, Suspend, Resume, Rewind, Purge, Fire, Move, Revoke, Retry, Result), under("INBOX", Inbox), under("TASKS", Task),
		under("REJECTED", Rejected), under("HISTORY", History),
	} {
		// Discarding new messages makes a full stream refuse writes, and never drop what it holds.
		config.Replicas, config.Discard, config.AllowDirect, config.AllowAtomicPublish = replicas, jetstream.DiscardNew, true, true
		config.Metadata = map[string]string{formatKey: Format}
		if history, err = h.JS.CreateStream(ctx, config); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			history, err = h.JS.Stream(ctx, config.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("stream %s: %w", config.Name, err)
		}
	}
	return history, nil
}

// createObjects makes the first stores, and so finds out how many replicas there can be. A cluster with too few
// servers is an error and no reason for fewer, because the missing one may only be starting.
func (h *Hub) createObjects(ctx context.Context, want int) (replicas int, _ error) {
	if replicas = max(want, 1); want == 0 && h.Conn.ConnectedClusterName() != "" {
		replicas = 3
	}
	for _, store := range []string{"OBJECTS", "BODIES"} {
		_, err := h.JS.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: storeName(h.Name, store), Replicas: replicas})
		switch {
		case want == 0 && hasCode(err, codeNotClustered): // a lone leaf node has a cluster's name too
			return h.createObjects(ctx, 1)
		case err != nil && !errors.Is(err, jetstream.ErrBucketExists):
			return 0, explainReplicas(err, replicas)
		}
	}
	return replicas, nil
}

// List returns the names of the hubs in the connection's account.
func List(ctx context.Context, nc *nats.Conn) ([]string, error) {
	if err := checkServer(nc); err != nil {
		return nil, err
	}
	return stream.UnlessDenied(ctx, nc, "STREAM.NAMES", func(ctx context.Context) ([]string, error) { return list(ctx, nc) })
}

func list(ctx context.Context, nc *nats.Conn) ([]string, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	var hubs []string
	streams := js.StreamNames(ctx)
	for name := range streams.Name() {
		if rest, ours := strings.CutPrefix(name, "DURAJET_"); ours && strings.HasSuffix(rest, "_HISTORY") {
			hubs = append(hubs, strings.TrimSuffix(rest, "_HISTORY"))
		}
	}
	slices.Sort(hubs)
	return hubs, explain(nc, streams.Err())
}

// Served reports whether any orchestrator of the hub is connected.
func (h *Hub) Served(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := h.Conn.RequestWithContext(ctx, h.Of(Replica), nil)
	return !errors.Is(err, nats.ErrNoResponders)
}
