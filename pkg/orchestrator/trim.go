package orchestrator

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/wait"
)

const trimEvery = 5 * time.Second

// keepTrimming removes what has been dealt with from the intake, the inbox and the tasks. They are not
// work queues, because a work queue fsyncs on every acknowledgement.
func (e *engine) keepTrimming(ctx context.Context) error {
	for wait.For(ctx, trimEvery) {
		if err := errors.Join(e.trimMail(ctx), e.trimTasks(ctx)); err != nil && ctx.Err() == nil {
			e.log.Warn("trimming failed and will be tried again", "error", err)
		}
	}
	return ctx.Err()
}

func (e *engine) trimMail(ctx context.Context) error {
	table, err := e.hub.ReadTable(ctx)
	if table == nil {
		return err
	}
	floors := map[string]uint64{}
	for partition, lease := range table.Leases[:table.Partitions()] {
		floors[e.hub.OfPartition(hub.Inbox, partition)] = lease.Cursor
	}
	intake, err := e.hub.Intake.Info(ctx)
	if routed := table.Leases[table.Partitions()].Cursor; err == nil && intake.State.Msgs > 0 && intake.State.FirstSeq <= routed {
		err = e.hub.Intake.Purge(ctx, jetstream.WithPurgeSequence(routed+1))
	}
	return errors.Join(err, trim(ctx, e.hub.Inbox, floors))
}

func (e *engine) trimTasks(ctx context.Context) error {
	floors := map[string]uint64{}
	consumers := e.hub.Tasks.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		if subject := e.hub.Of(hub.Task, consumer.Name); subject == consumer.Config.FilterSubject {
			floors[subject] = consumer.AckFloor.Stream
		}
	}
	if err := consumers.Err(); err != nil {
		return err
	}
	return trim(ctx, e.hub.Tasks, floors)
}

// trim removes each subject's messages up to its own floor. A subject with no floor keeps everything.
func trim(ctx context.Context, s *stream.Stream, floors map[string]uint64) error {
	info, err := s.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil || info.State.Msgs == 0 {
		return err
	}
	head := info.State.LastSeq + 1
	for subject := range info.State.Subjects {
		needed, err := s.Next(ctx, subject, floors[subject]+1)
		if err != nil {
			return err
		}
		if needed != nil {
			head = min(head, needed.Sequence)
		}
	}
	// Cutting off the stream's head is cheap. Purging by subject leaves holes, so it is for when one
	// subject holds the head.
	if head > info.State.FirstSeq {
		return s.Purge(ctx, jetstream.WithPurgeSequence(head))
	}
	for subject := range info.State.Subjects {
		if floor := floors[subject]; floor >= head {
			if err := s.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(floor+1)); err != nil {
				return err
			}
		}
	}
	return nil
}
