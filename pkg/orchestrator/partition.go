package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/floor"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/metrics"
	"github.com/durajet/durajet/internal/spawn"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/timers"
)

const (
	// windowBytes bounds the inbox messages of a partition that are in memory; each counts letterBytes extra.
	windowBytes = 4 << 20
	letterBytes = 8 << 10
	// requestBytes bounds the results and claims of a partition that are in memory; each counts perRequest extra.
	requestBytes = 16 << 20
	perRequest   = 1 << 10
	// queryBytes bounds the queries of a partition that are in memory; each counts letterBytes extra.
	queryBytes = 4 << 20
	// finishTimeout is how long turns in progress have to finish when a partition is handed over.
	finishTimeout = 2 * time.Second
)

// partition is one spell of ownership of one partition: it reads the inbox, the timers and the workers'
// requests, and posts each as a letter to its instance.
type partition struct {
	*engine
	number    int
	floor     *floor.Floor
	window    *semaphore.Weighted
	owner     *instance.Owner
	scheduler *timers.Scheduler
	instances *cache
	census    *metrics.Census
	overflow  overflow
	requests  *semaphore.Weighted // the bytes of workers' results and claims that are in memory

	reading context.Context // ends when the partition is to be given up
	working context.Context // ends a little later, once the turns in progress have had their time
	fail    context.CancelCauseFunc
}

func (e *engine) servePartition(ctx context.Context, number int, floor *floor.Floor) (err error) {
	p := &partition{engine: e, number: number, floor: floor, window: semaphore.NewWeighted(windowBytes)}
	p.instances, p.requests = newCache(p), semaphore.NewWeighted(requestBytes)
	p.overflow.queues, p.overflow.begun = map[*localQueue]bool{}, make(chan struct{}, 1)
	if p.scheduler, err = e.timers.Take(ctx, number); err != nil {
		return err
	}
	p.owner = &instance.Owner{Process: e.process, Host: p, Epoch: p.scheduler.Epoch(), Since: time.Now()}
	var released func()
	p.census, released = e.meters.Partition()
	defer released()
	ctx, p.fail = context.WithCancelCause(ctx)
	defer p.fail(nil)
	group, reading := errgroup.WithContext(ctx)
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	p.reading, p.working = reading, working
	defer func() {
		defer time.AfterFunc(finishTimeout, stopWork).Stop()
		if !e.hub.Conn.IsConnected() {
			stopWork()
		}
		p.instances.close()
		stopWork()
	}()

	for _, serve := range []func() (*nats.Subscription, error){p.serveWorkers, p.serveQueries} {
		requests, err := serve()
		if err != nil {
			return err
		}
		defer func() { _ = requests.Drain() }() // so that every request gets an answer
	}
	if err := attempt.AnnounceOwner(e.hub, p.ownerSubject()); err != nil {
		return err
	}
	noted := sync.OnceValue(func() error { return p.noteBacklog(reading) })
	group.Go(noted)
	group.Go(func() error { return p.readInbox(reading, noted) })
	group.Go(func() error { return p.scheduler.Run(reading, p.fire) })
	group.Go(func() error { return p.keepWaking(reading) })
	group.Go(func() error { return p.instances.keepSweeping(reading) })
	return errors.Join(group.Wait(), context.Cause(ctx))
}

func (p *partition) inboxSubject() string { return p.hub.OfPartition(hub.Inbox, p.number) }

// noteBacklog first gives the router a head start, which lets a terminate that waited in the intake meet its
// start in one turn.
func (p *partition) noteBacklog(ctx context.Context) (err error) {
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	_ = p.awaitRouter(brief)
	cancel()
	p.owner.Backlog, err = p.hub.Inbox.LastSeq(ctx, p.inboxSubject())
	return err
}

// readInbox posts nothing before noted has returned, but makes its consumer meanwhile: on a cluster that takes
// as long.
func (p *partition) readInbox(ctx context.Context, noted func() error) error {
	return p.hub.Inbox.Follow(ctx, p.inboxSubject(), p.floor.Value().Cursor, func(raw *stream.Msg) error {
		if err := noted(); err != nil {
			return err
		}
		m, err := codec.Unmarshal[mail.Message](raw.Data)
		if err == nil {
			err = m.Check()
		}
		if err == nil {
			return p.floor.Pass(raw.Sequence, m.Intake, func(t *floor.Ticket) error {
				return p.postBounded(ctx, m.Instance, p.inboxLetter(m, raw, t), len(raw.Data))
			})
		}
		if err = p.reject(ctx, &mail.Message{}, raw, mail.Verdict{Refusal: mail.Invalid, Reason: "malformed inbox message: " + err.Error()}); err == nil {
			p.floor.Skip(raw.Sequence)
		}
		return err
	})
}

func (p *partition) inboxLetter(m *mail.Message, raw *stream.Msg, t *floor.Ticket) *instance.Letter {
	return instance.FromInbox(m, raw.Sequence, raw.Time, func() {
		if m.Object != "" {
			_ = p.hub.Parcels.Delete(p.working, m.Object) // or else it is swept later
		}
		p.floor.Finish(t)
	})
}

// postBounded posts a letter once the window has room for it.
func (p *partition) postBounded(ctx context.Context, id string, l *instance.Letter, size int) error {
	weight := int64(min(size+letterBytes, windowBytes))
	if err := p.window.Acquire(ctx, weight); err != nil {
		return err
	}
	l.Leave = func() { p.window.Release(weight) }
	p.instances.post(id, l)
	return nil
}

func (p *partition) reject(ctx context.Context, m *mail.Message, raw *stream.Msg, verdict mail.Verdict) error {
	p.meters.Refused(verdict.Refusal)
	msg, err := mail.Refuse(ctx, p.hub, m, raw, verdict)
	if msg != nil && err == nil {
		_, err = p.hub.Rejected.Write(ctx, msg)
	}
	return err
}

// catchUp returns once everything that is stored for this partition now has been posted to its instance.
func (p *partition) catchUp(ctx context.Context) error {
	// Mostly the intake holds nothing new, and then the two streams can be asked at once.
	routed, intake := p.routed.Load(), make(chan error, 1)
	spawn.Go(func() { intake <- p.awaitRouter(ctx) })
	last, err := p.hub.Inbox.LastSeq(ctx, p.inboxSubject())
	if err = cmp.Or(<-intake, err); err == nil && p.routed.Load() != routed {
		last, err = p.hub.Inbox.LastSeq(ctx, p.inboxSubject())
	}
	if err != nil {
		return err
	}
	return p.floor.AwaitRead(ctx, last)
}

// fire posts timers behind whatever was stored before they were due, so that a deadline cannot overtake
// the event that met it.
func (p *partition) fire(ctx context.Context, due []timers.Due) error {
	if err := p.catchUp(ctx); err != nil {
		return err
	}
	for _, timer := range due {
		l := instance.FromTimer(timer.Instance, timer.ID, timer.FireAt, timer.Stored, timer.Done)
		l.Leave = timer.Taken
		p.instances.post(timer.Instance, l)
	}
	return nil
}
