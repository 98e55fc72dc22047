package lookup

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// Backlog follows the starts above the cursors of the intake and the inbox. Its zero value is ready for Update.
//
// A start moves from the intake to the inbox, and then to the history or the rejections. To miss none, look in
// that order.
type Backlog struct {
	// NoInputs saves the memory of the starts' inputs.
	NoInputs bool
	only     string  // if set, the one id that is followed
	queues   []queue // by lease, so the intake is last
}

// queue is the starts of the intake, or of one partition.
type queue struct {
	read   uint64
	starts []*unreadStart
}

// unreadStarts lists the unread starts of one id, in the order in which they will be decided.
func unreadStarts(ctx context.Context, h *hub.Hub, id string) ([]*unreadStart, error) {
	backlog := Backlog{only: id}
	err := backlog.Update(ctx, h)
	return backlog.starts(), err
}

// starts puts the inbox before the intake, which is the order in which one id's starts will be decided.
func (b *Backlog) starts() (all []*unreadStart) {
	for _, q := range b.queues {
		all = append(all, q.starts...)
	}
	return all
}

// Update reads what has been stored since the last call, and drops what the cursors have passed.
func (b *Backlog) Update(ctx context.Context, h *hub.Hub) error {
	table, err := h.ReadTable(ctx)
	if err != nil {
		return err
	}
	if table == nil {
		table = &hub.Table{Leases: make([]hub.Lease, 1)}
	}
	if len(b.queues) != len(table.Leases) {
		b.queues = make([]queue, len(table.Leases))
	}
	router := table.Partitions()
	err = b.follow(ctx, &b.queues[router], h.Intake, h.Of(hub.Start, ">"), table.Leases[router].Cursor, func(raw *stream.Msg) (*mail.Message, error) {
		return mail.Parse(h.Subjects, raw)
	})
	if err != nil {
		return err
	}
	partitions, ctx := errgroup.WithContext(ctx)
	for i, lease := range table.Leases[:router] {
		if b.only == "" || i == hub.PartitionOf(b.only, router) {
			partitions.Go(func() error {
				return b.follow(ctx, &b.queues[i], h.Inbox, h.OfPartition(hub.Inbox, i), lease.Cursor, fromInbox)
			})
		}
	}
	if err = partitions.Wait(); err == nil {
		b.dropRouted(table)
	}
	return err
}

// dropRouted forgets the intake's copies of starts that have reached the inbox, where a tombstone's mark can tell their fate.
func (b *Backlog) dropRouted(table *hub.Table) {
	router := table.Partitions()
	routed := make([]uint64, router)
	for i := range routed {
		routed[i] = table.Leases[i].Routed
		for _, start := range b.queues[i].starts {
			routed[i] = max(routed[i], start.Intake)
		}
	}
	b.queues[router].starts = slices.DeleteFunc(b.queues[router].starts, func(start *unreadStart) bool {
		return router > 0 && start.err == nil && start.seq <= routed[hub.PartitionOf(start.Instance, router)]
	})
}

func fromInbox(raw *stream.Msg) (*mail.Message, error) {
	m, err := codec.Unmarshal[mail.Message](raw.Data)
	if err != nil {
		return &mail.Message{}, err
	}
	if m.Intake == 0 {
		m.Stored = raw.Time
	}
	return m, nil
}

func (b *Backlog) follow(ctx context.Context, q *queue, s *stream.Stream, filter string, cursor uint64, parse func(*stream.Msg) (*mail.Message, error)) error {
	q.starts = slices.DeleteFunc(q.starts, func(start *unreadStart) bool { return start.seq <= cursor })
	return s.Scan(ctx, filter, max(q.read, cursor)+1, func(raw *stream.Msg) error {
		q.read = raw.Sequence
		if m, err := parse(raw); m.Type == events.ExecutionStarted && (b.only == "" || m.Instance == b.only) {
			if b.NoInputs {
				m.Data.Input = nil
			}
			q.starts = append(q.starts, &unreadStart{Message: m, seq: raw.Sequence, inInbox: q != &b.queues[len(b.queues)-1], err: err})
		}
		return nil
	})
}

// Pending returns, for each id that waits for an orchestrator, the start that will win. known says whether an id
// exists, and gives its tombstone if it has one, going by a reading of the history that began after Update.
func (b *Backlog) Pending(ctx context.Context, h *hub.Hub, known func(id string) (exists bool, tombstone history.Turn)) (map[string]*mail.Message, error) {
	starts := slices.DeleteFunc(b.starts(), func(start *unreadStart) bool {
		exists, tombstone := known(start.Instance)
		return start.err != nil || exists || start.buriedBy(&tombstone)
	})
	if len(starts) == 0 {
		return nil, nil
	}
	oldest := time.Now()
	for _, start := range starts {
		if start.Stored.Before(oldest) {
			oldest = start.Stored
		}
	}
	rejected, err := mail.RunsRejectedSince(ctx, h, oldest)
	winners := make(map[string]*mail.Message, len(starts))
	for _, start := range slices.Backward(starts) {
		if !rejected[start.Run] {
			winners[start.Instance] = start.Message
		}
	}
	return winners, err
}
