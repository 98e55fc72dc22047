package presence

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/hub"
)

// Activity is the backlog of one activity. It counts messages: a pack of brief tasks is one.
type Activity struct {
	Name    string `json:"name"`
	Queued  int    `json:"queued"`  // not yet taken by a worker
	Running int    `json:"running"` // taken, and not yet done
	Workers int    `json:"workers"` // that answer a ping
	Served  bool   `json:"served"`  // a worker answers a ping, or is asking for tasks
}

// Queue is an Activity, and where its backlog begins.
type Queue struct {
	Activity
	HasConsumer bool   // it has had a worker
	Delivered   uint64 // the sequence up to which its messages have been taken
}

// Activities returns, by name, the activities that have tasks or have ever had a worker.
func Activities(ctx context.Context, h *hub.Hub, workers []Worker) ([]Activity, error) {
	queues, err := Queues(ctx, h, workers)
	activities := make([]Activity, len(queues))
	for i, q := range queues {
		activities[i] = q.Activity
	}
	return activities, err
}

// Queues returns the queues of those activities.
func Queues(ctx context.Context, h *hub.Hub, workers []Worker) ([]Queue, error) {
	tasks, err := h.Tasks.Info(ctx, jetstream.WithSubjectFilter(h.Of(hub.Task, "*")))
	if err != nil {
		return nil, err
	}
	byName := map[string]Queue{}
	for subject, count := range tasks.State.Subjects { // with no consumer, none has been taken
		_, name := h.Split(subject)
		byName[name] = Queue{Activity: Activity{Name: name, Queued: int(count)}}
	}
	consumers := h.Tasks.ListConsumers(ctx)
	for c := range consumers.Info() {
		if c.Config.FilterSubject == h.Of(hub.Task, c.Name) {
			activity := Activity{Name: c.Name, Queued: int(c.NumPending), Running: c.NumAckPending, Served: c.NumWaiting > 0}
			byName[c.Name] = Queue{activity, true, c.Delivered.Stream}
		}
	}
	activities := make([]Queue, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		activity := byName[name]
		for _, worker := range workers {
			if slices.Contains(worker.Activities, name) {
				activity.Workers, activity.Served = activity.Workers+1, true
			}
		}
		activities = append(activities, activity)
	}
	return activities, consumers.Err()
}

// Service is how an activity is served.
type Service int

// The kinds of service.
const (
	// Served means that a worker answers a ping or asks for tasks, or that it cannot be told.
	Served Service = iota
	// Unserved means that no worker does.
	Unserved
	// Silent is Unserved while tasks are out. Their worker has died, or is full and answers no pings.
	Silent
)

// ServiceOf says how an activity is served.
func ServiceOf(ctx context.Context, h *hub.Hub, activity string) Service {
	if !errors.Is(ping(ctx, h, h.Of(pingToken, activity)), nats.ErrNoResponders) {
		return Served
	}
	switch consumer, err := h.Tasks.Consumer(ctx, activity); {
	case errors.Is(err, jetstream.ErrConsumerNotFound):
		return Unserved
	case err != nil || consumer.CachedInfo().NumWaiting > 0:
		return Served
	case consumer.CachedInfo().NumAckPending > 0:
		return Silent
	default:
		return Unserved
	}
}
