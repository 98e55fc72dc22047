package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/wait"
)

const (
	// pullFor is how long a pull stays open, and so how long one that the server lost goes unnoticed.
	pullFor = time.Second
	// maxUnrecorded bounds the messages of one activity that have run and whose results are not yet recorded.
	maxUnrecorded = 4096
)

// queue takes the tasks of one activity.
type queue struct {
	hub      *hub.Hub
	runner   *attempt.Runner
	log      *slog.Logger
	activity string

	slots     chan struct{}       // an element for each task that runs, or has been asked for
	unsettled *semaphore.Weighted // messages that are not yet acknowledged, or have been asked for
	pace      *attempt.Pace

	mu   sync.Mutex
	open *pull

	reconnects uint64
	connected  time.Time // since when the worker has listened without a break
}

// pull is one request for messages.
type pull struct {
	reply  string
	credit int // slots that wait for its messages
	over   chan error
}

func newQueue(h *hub.Hub, runner *attempt.Runner, log *slog.Logger, activity string, concurrency int) *queue {
	return &queue{
		hub: h, runner: runner, log: log.With("activity", activity), activity: activity,
		slots: make(chan struct{}, concurrency), unsettled: semaphore.NewWeighted(int64(concurrency + maxUnrecorded)),
		pace:       &attempt.Pace{Concurrency: concurrency},
		reconnects: h.Conn.Stats().Reconnects, connected: time.Now(),
	}
}

// attach joins the consumer that all of the activity's workers share.
func (q *queue) attach(ctx context.Context) error {
	_, err := q.hub.Tasks.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: q.activity, FilterSubject: q.hub.Of(hub.Task, q.activity),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: attempt.Lease, MaxAckPending: -1, MaxWaiting: 1 << 14,
	})
	if err != nil {
		return fmt.Errorf("create the consumer of activity %s: %w", q.activity, err)
	}
	return nil
}

// serve pulls through one lasting subscription. nats.go's Consume takes more than there is room for, and its
// Fetch stops listening at the server's word that a pull is over, which on a cluster can overtake the messages.
func (q *queue) serve(ctx context.Context) error {
	inbox := q.hub.Conn.NewInbox()
	sub, err := q.hub.Conn.Subscribe(inbox+".*", q.receive)
	if err != nil {
		return err
	}
	defer func() {
		drained := sub.StatusChanged(nats.SubscriptionClosed)
		if sub.Drain() == nil {
			select {
			case <-drained:
			case <-time.After(pullFor):
			}
		}
	}()
	for failing, count := false, 0; ctx.Err() == nil; count++ {
		err := q.pull(ctx, inbox+"."+strconv.Itoa(count))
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
		wait.For(ctx, pullFor/4)
		if !q.hub.Conn.IsConnected() {
			continue
		}
		if err := q.attach(ctx); errors.Is(err, jetstream.ErrStreamNotFound) && q.hub.Conn.ConnectedClusterName() == "" {
			return fmt.Errorf("hub %s: its streams are gone from the server", q.hub.Name)
		}
	}
	return nil
}

// pull asks for as many messages as there is room for, and waits until they have come or the pull is over.
func (q *queue) pull(ctx context.Context, reply string) error {
	asked := q.reserve(ctx)
	p := &pull{reply: reply, credit: asked, over: make(chan error, 1)}
	q.mu.Lock()
	q.open = p
	q.mu.Unlock()
	defer q.closePull()
	if asked == 0 {
		return nil
	}
	if !q.hub.Conn.IsConnected() {
		return nats.ErrDisconnected
	}
	// The server drops a connection that falls 64 MiB behind, which a pull of large tasks alone could bring about.
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, asked, 2*q.hub.Conn.MaxPayload(), pullFor)
	next := jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + q.hub.Tasks.Name + "." + q.activity
	if err := q.hub.Conn.PublishRequest(next, reply, request); err != nil {
		return err
	}
	select {
	case err := <-p.over:
		return err
	case <-time.After(pullFor * 3 / 2):
		return nats.ErrTimeout
	case <-ctx.Done():
		return nil
	}
}

func (q *queue) closePull() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for range q.open.credit {
		<-q.slots
	}
	q.unsettled.Release(int64(q.open.credit))
	q.open = nil
}

func (p *pull) end(err error) {
	select {
	case p.over <- err:
	default:
	}
}

// makeRoom gives the slots of the open pull to the tasks that are here already.
func (q *queue) makeRoom() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open != nil {
		q.open.end(nil)
	}
}

func (q *queue) receive(msg *nats.Msg) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p := q.open
	if status := msg.Header.Get("Status"); status != "" && msg.Reply == "" {
		if p != nil && p.reply == msg.Subject {
			p.end(pullError(status, msg.Header.Get("Description")))
		}
		return
	}
	expected := p != nil && p.credit > 0 // one that comes after its pull waits for a slot
	if err := q.start(msg, expected); err != nil {
		q.log.Error("dropped a message that is not a task", "error", codec.Discreet(err))
		_ = msg.Term()
	} else if expected {
		// A pack needs the slots that a pull for single tasks is holding.
		if p.credit--; p.credit == 0 || attempt.IsPack(msg.Data) && q.pace.Pack() == 1 {
			p.end(nil)
		}
	}
}

func pullError(status, description string) error {
	if stream.PullIsOver(status, description) {
		return nil
	}
	return fmt.Errorf("the server ended a pull: %s %s", status, description)
}

// reserve waits for one free slot, and takes one for each message that the free slots have room for.
func (q *queue) reserve(ctx context.Context) (count int) {
	if q.unsettled.Acquire(ctx, 1) != nil {
		return 0
	}
	select {
	case q.slots <- struct{}{}:
	case <-ctx.Done():
		return 0 // no more is pulled, so what was taken is not missed
	}
	for count = 1; count*q.pace.Pack() < cap(q.slots) && q.unsettled.TryAcquire(1); count++ {
		select {
		case q.slots <- struct{}{}:
		default:
			q.unsettled.Release(1)
			return count
		}
	}
	return count
}

func (q *queue) start(msg *nats.Msg, reserved bool) error {
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	d, err := q.unpack(msg)
	if err != nil {
		return err
	}
	if reconnects := q.hub.Conn.Stats().Reconnects; reconnects != q.reconnects {
		q.reconnects, q.connected = reconnects, time.Now()
	}
	seq, redelivered := d.origin(meta)
	for i, task := range d.tasks {
		job := attempt.Job{
			Task: task, Owner: d.owners[i], Parcel: msg.Header.Get(hub.ObjectHeader), Copy: seq, Sent: meta.Timestamp,
			Redelivered: redelivered, Resent: msg.Header.Get(attempt.ResentHeader) != "",
			// The task may have been cancelled unheard, or delivered already by a server that crashed and forgot.
			Doubtful: meta.Timestamp.Before(q.connected),
			Slots:    q.slots, HasSlot: reserved && i == 0, Crowded: q.makeRoom, Pace: q.pace, Alive: d.extend,
		}
		job.Settle = func(disposition attempt.Disposition) {
			unwanted := disposition == attempt.GiveBack || disposition == attempt.PutOff
			if unwanted && len(d.tasks) > 1 && q.putBack(&job) == nil {
				disposition = attempt.Acknowledge
			}
			if d.settle(disposition) && reserved {
				q.unsettled.Release(1)
			}
		}
		q.runner.Start(job)
	}
	return nil
}
