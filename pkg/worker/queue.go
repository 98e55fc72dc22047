package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

const (
	// pullFor is how long a pull stays open. A stopping worker waits it out, so that no task is sent to no one.
	pullFor = 500 * time.Millisecond
	// maxUnrecorded bounds the tasks of one activity that have run and whose results are not yet recorded.
	maxUnrecorded = 4096
	putOffFor     = 2 * time.Second
)

// queue takes the tasks of one activity.
type queue struct {
	hub      *hub.Hub
	runner   *attempt.Runner
	log      *slog.Logger
	activity string
	consumer jetstream.Consumer

	slots     chan struct{} // an element for each task that runs, or has been asked for
	unsettled chan struct{} // an element for each task that is not yet acknowledged

	reconnects uint64
	connected  time.Time // since when the worker has listened without a break
}

func newQueue(h *hub.Hub, runner *attempt.Runner, log *slog.Logger, activity string, concurrency int) *queue {
	return &queue{
		hub: h, runner: runner, log: log.With("activity", activity), activity: activity,
		slots: make(chan struct{}, concurrency), unsettled: make(chan struct{}, concurrency+maxUnrecorded),
		reconnects: h.Conn.Stats().Reconnects, connected: time.Now(),
	}
}

// attach joins the consumer that all of the activity's workers share.
func (q *queue) attach(ctx context.Context) error {
	consumer, err := q.hub.Tasks.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: q.activity, FilterSubject: q.hub.Of(hub.Task, q.activity),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: attempt.Lease, MaxAckPending: -1, MaxWaiting: 1 << 14,
	})
	if err != nil {
		return fmt.Errorf("create the consumer of activity %s: %w", q.activity, err)
	}
	q.consumer = consumer
	return nil
}

func (q *queue) serve(ctx context.Context) error {
	for failing := false; ctx.Err() == nil; {
		err := q.pull(ctx)
		switch {
		case q.hub.Conn.IsClosed():
			return nats.ErrConnectionClosed
		case err == nil:
			failing = false
			continue
		case !failing:
			q.log.Debug("cannot take tasks; will keep trying", "error", err)
		}
		failing = true
		select {
		case <-time.After(pullFor / 2):
		case <-ctx.Done():
		}
		if !q.hub.Conn.IsConnected() {
			continue
		}
		if err := q.attach(ctx); errors.Is(err, jetstream.ErrStreamNotFound) && q.hub.Conn.ConnectedClusterName() == "" {
			return fmt.Errorf("hub %s: its streams are gone from the server", q.hub.Name)
		}
	}
	return nil
}

// pull asks for as many tasks as there are free slots, and starts those that come.
func (q *queue) pull(ctx context.Context) error {
	asked := q.reserve(ctx)
	defer func() {
		for range asked {
			<-q.slots
			<-q.unsettled
		}
	}()
	if asked == 0 {
		return nil
	}
	if !q.hub.Conn.IsConnected() {
		return nats.ErrDisconnected
	}
	// The server drops a connection that falls 64 MiB behind, which a pull of large tasks alone could bring about.
	maxBytes := 2 * int(q.hub.Conn.MaxPayload())
	batch, err := q.consumer.Fetch(asked, jetstream.FetchMaxWait(pullFor), jetstream.FetchMaxBytes(maxBytes))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		if err := q.start(msg); err != nil {
			q.log.Error("dropped a message that is not a task", "error", err)
			_ = msg.Term()
			continue
		}
		asked--
	}
	return batch.Error()
}

// reserve waits for one free slot, and takes all that are free.
func (q *queue) reserve(ctx context.Context) (count int) {
	for count == 0 || len(q.slots) < cap(q.slots) && len(q.unsettled) < cap(q.unsettled) {
		for _, room := range []chan struct{}{q.unsettled, q.slots} {
			select {
			case room <- struct{}{}:
			case <-ctx.Done():
				return 0 // no more is pulled, so what was taken is not missed
			}
		}
		count++
	}
	return count
}

func (q *queue) start(msg jetstream.Msg) error {
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	task := new(events.Event)
	if err := task.UnmarshalJSON(msg.Data()); err != nil {
		return err
	}
	owner := msg.Headers().Get(attempt.OwnerHeader)
	if kind, _ := q.hub.Split(owner); task.Type != events.TaskScheduled || task.Name != q.activity || kind != hub.Owner {
		return errors.New("it is not a TaskScheduled of this activity with an owner")
	}
	if reconnects := q.hub.Conn.Stats().Reconnects; reconnects != q.reconnects {
		q.reconnects, q.connected = reconnects, time.Now()
	}
	q.runner.Start(attempt.Job{
		Task: task, Owner: owner, Copy: meta.Sequence.Stream, Sent: meta.Timestamp,
		Redelivered: meta.NumDelivered > 1, Resent: msg.Headers().Get(attempt.ResentHeader) != "",
		// The task may have been cancelled unheard, or delivered already by a server that crashed and forgot.
		Doubtful: meta.Timestamp.Before(q.connected),
		Slots:    q.slots, HasSlot: true,
		Alive: func() { _ = msg.InProgress() },
		Settle: func(disposition attempt.Disposition) {
			_ = settle(msg, disposition) // if this is lost, the task comes again and is claimed
			<-q.unsettled
		},
	})
	return nil
}

func settle(msg jetstream.Msg, disposition attempt.Disposition) error {
	switch disposition {
	case attempt.Acknowledge:
		return msg.Ack()
	case attempt.GiveBack:
		return msg.Nak()
	case attempt.PutOff:
		return msg.NakWithDelay(putOffFor)
	default:
		return nil
	}
}
