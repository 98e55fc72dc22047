// Package presence finds out which orchestrators and workers of a hub are alive, and what waits for them.
package presence

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"
	"github.com/synadia-io/orbit.go/natsext"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
)

const (
	// pingToken is the subject on which every worker answers. An activity's name after it asks only that one's workers.
	pingToken = "worker"
	// pingTimeout is how long a process has to answer.
	pingTimeout = time.Second
	// lastAnswer is the silence after which all workers are taken to have answered.
	lastAnswer = 50 * time.Millisecond
)

// Worker is a live worker.
type Worker struct {
	ID         string    `json:"id"`
	Host       string    `json:"host"`
	StartedAt  time.Time `json:"startedAt"`
	Activities []string  `json:"activities"`
}

// Orchestrator is a live replica.
type Orchestrator struct {
	ID         string `json:"id"`
	Partitions int    `json:"partitions"`
	Router     bool   `json:"router"`
}

// Announce answers pings as a worker of these activities, until leave is called.
func Announce(h *hub.Hub, activities []string) (leave func(), _ error) {
	host, _ := os.Hostname() // a worker with no host name is a worker all the same
	self, err := codec.Marshal(&Worker{ID: nuid.Next(), Host: host, StartedAt: time.Now().UTC(), Activities: activities})
	if err != nil {
		return nil, err
	}
	subjects := []string{h.Of(pingToken)}
	for _, activity := range activities {
		subjects = append(subjects, h.Of(pingToken, activity))
	}
	var subs []*nats.Subscription
	leave = func() {
		for _, sub := range subs {
			_ = sub.Unsubscribe() // fails only on a closed connection
		}
	}
	for _, subject := range subjects {
		sub, err := h.Conn.Subscribe(subject, func(ping *nats.Msg) { _ = ping.Respond(self) })
		if err != nil {
			leave()
			return nil, err
		}
		subs = append(subs, sub)
	}
	return leave, nil
}

// Workers returns the workers that answer a ping, the oldest first.
func Workers(ctx context.Context, h *hub.Hub) ([]Worker, error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	answers, err := natsext.RequestMany(ctx, h.Conn, h.Of(pingToken), nil, natsext.RequestManyStall(lastAnswer))
	if err != nil {
		return nil, err
	}
	workers := []Worker{}
	for answer, err := range answers {
		if err != nil { // nobody listens, or time is up
			break
		}
		if worker, err := codec.Unmarshal[Worker](answer.Data); err == nil {
			workers = append(workers, *worker)
		}
	}
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.ID, b.ID)) })
	return workers, nil
}

// Orchestrators returns the members of the hub that answer a ping. The table alone would not do: nobody
// strikes off the last one to crash.
func Orchestrators(ctx context.Context, h *hub.Hub) ([]Orchestrator, error) {
	table, err := h.ReadTable(ctx)
	if table == nil {
		return []Orchestrator{}, err
	}
	members := make([]Orchestrator, len(table.Members))
	var pings sync.WaitGroup
	for i, id := range table.Members {
		pings.Go(func() {
			if ping(ctx, h, h.Of(hub.Replica, id)) == nil {
				members[i] = Orchestrator{ID: id, Router: table.Leases[table.Partitions()].Owner == id}
				for _, lease := range table.Leases[:table.Partitions()] {
					if lease.Owner == id {
						members[i].Partitions++
					}
				}
			}
		})
	}
	pings.Wait()
	return slices.DeleteFunc(members, func(o Orchestrator) bool { return o.ID == "" }), ctx.Err()
}

func ping(ctx context.Context, h *hub.Hub, subject string) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	_, err := h.Conn.RequestWithContext(ctx, subject, nil)
	return err
}
