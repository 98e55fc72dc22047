package metrics

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/presence"
)

const (
	// surveyLife is how long the answers of the server serve every scrape.
	surveyLife = 2 * time.Second
	// surveyTimeout is well within the ten seconds that Prometheus waits.
	surveyTimeout = 4 * time.Second
	maxRequests   = 8
	// samples is how many messages of a backlog are read to learn how many tasks one holds.
	samples = 8
)

// surveyor reads the gauges of a whole hub from the server.
type surveyor struct {
	hub   *hub.Hub
	bound []string // the activities that this build binds
	// more, if set, reads gauges that the others do not depend on.
	more func(context.Context) readings

	mu      sync.Mutex
	latest  readings
	served  []string // the activities that some worker's build has bound
	expires time.Time
}

// read sets the hub's gauges. They do not add up: another surveyor of the hub sees the same.
func (s *surveyor) read(r readings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	maps.Copy(r, s.latest)
}

// label is what stands for an activity.
func (s *surveyor) label(activity string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	return s.labelOf(activity)
}

func (s *surveyor) labelOf(activity string) string {
	if slices.Contains(s.bound, activity) || slices.Contains(s.served, activity) {
		return activity
	}
	return other
}

// refresh leaves out what it cannot read. An old backlog, or zero, would mislead an autoscaler.
func (s *surveyor) refresh() {
	if time.Now().Before(s.expires) {
		return
	}
	defer func() { s.expires = time.Now().Add(surveyLife) }()
	if s.latest = (readings{of(hubUp, s.hub.Name): 0}); !s.hub.Conn.IsConnected() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	parts := []readings{{of(hubUp, s.hub.Name): 1}, {}, nil}
	var group errgroup.Group
	group.Go(func() error { return s.readInbox(ctx, parts[0]) })
	group.Go(func() error { return s.readActivities(ctx, parts[1]) })
	if s.more != nil {
		parts[2] = s.more(ctx)
	}
	if group.Wait() == nil {
		for _, part := range parts {
			maps.Copy(s.latest, part)
		}
	}
}

func (s *surveyor) readInbox(ctx context.Context, r readings) error {
	h := s.hub
	table, err := h.ReadTable(ctx)
	if err != nil {
		return err
	}
	if table == nil {
		table = &hub.Table{Leases: make([]hub.Lease, 1)}
	}
	counts, ages := make([]int, len(table.Leases)), make([]float64, len(table.Leases))
	var group errgroup.Group
	group.SetLimit(maxRequests)
	for i, lease := range table.Leases {
		queue, filter := h.Inbox, h.OfPartition(hub.Inbox, i)
		if i == table.Partitions() {
			queue, filter = h.Intake, h.Of(">")
		}
		group.Go(func() error {
			count, first, err := queue.CountFrom(ctx, filter, lease.Cursor+1)
			if first != nil {
				counts[i], ages[i] = count, age(first.Time)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, count := range counts {
		r[of(inboxMessages, h.Name)] += float64(count)
	}
	live, err := presence.Orchestrators(ctx, h)
	r[of(inboxLag, h.Name)], r[of(hubPartitions, h.Name)], r[of(orchestrators, h.Name)] = slices.Max(ages), float64(table.Partitions()), float64(len(live))
	return err
}

func (s *surveyor) readActivities(ctx context.Context, r readings) error {
	live, err := presence.Workers(ctx, s.hub)
	if err != nil {
		return err
	}
	queues, err := presence.Queues(ctx, s.hub, live)
	if err != nil {
		return err
	}
	s.served = nil
	tasks, ages := make([]float64, len(queues)), make([]float64, len(queues))
	var group errgroup.Group
	group.SetLimit(maxRequests)
	for i, q := range queues {
		if q.HasConsumer {
			s.served = append(s.served, q.Name)
		}
		group.Go(func() (err error) { tasks[i], ages[i], err = s.weigh(ctx, q); return err })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	add := func(activity string, q presence.Activity, tasks, age float64) {
		r[of(workers, s.hub.Name, activity)] += float64(q.Workers)
		r[of(takenMessages, s.hub.Name, activity)] += float64(q.Running)
		r[of(backlogTasks, s.hub.Name, activity)] += tasks
		r[of(backlogAge, s.hub.Name, activity)] = max(age, r[of(backlogAge, s.hub.Name, activity)])
	}
	add(other, presence.Activity{}, 0, 0)
	for i, q := range queues {
		add(s.labelOf(q.Name), q.Activity, tasks[i], ages[i])
	}
	return nil
}

// weigh returns how many tasks wait in a queue, and the age of the oldest. It reads every message of a short
// queue, and some that are spread over a long one.
func (s *surveyor) weigh(ctx context.Context, q presence.Queue) (tasks, oldest float64, _ error) {
	if q.Queued == 0 {
		return 0, 0, nil
	}
	subject, from, stride := s.hub.Of(hub.Task, q.Name), q.Delivered+1, uint64(1)
	var read, packed int
	for read < min(samples, q.Queued) {
		msg, err := s.hub.Tasks.Next(ctx, subject, from)
		if err != nil {
			return 0, 0, err
		}
		if msg == nil {
			break
		}
		if read == 0 {
			if oldest = age(msg.Time); q.Queued > samples {
				last, err := s.hub.Tasks.LastSeq(ctx, subject)
				if err != nil {
					return 0, 0, err
				}
				stride = max(1, (max(last, msg.Sequence)-msg.Sequence)/(samples-1))
			}
		}
		read, packed, from = read+1, packed+max(1, len(msg.Header.Values(attempt.OwnerHeader))), msg.Sequence+stride
	}
	return math.Round(float64(q.Queued*packed) / float64(max(read, 1))), oldest, nil
}

func age(stored time.Time) float64 { return max(0, time.Since(stored).Seconds()) }
