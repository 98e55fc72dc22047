package orchestrator

import (
	"context"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/floor"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/janitor"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/wait"
)

const (
	routeBatch = 256
	// routerPatience is how long one question to the router stays open.
	routerPatience = time.Second
)

// route is the duty of one replica at a time: it moves the intake to the inbox, in order, and trims the
// streams. If it forwards a message twice, the partition drops the second.
func (e *engine) route(ctx context.Context, floor *floor.Floor) error {
	group, ctx := errgroup.WithContext(ctx)
	questions, err := e.hub.Conn.Subscribe(e.hub.Of(hub.Router), func(msg *nats.Msg) { go answerWhenRouted(ctx, floor, msg) })
	if err != nil {
		return err
	}
	defer func() { _ = questions.Unsubscribe() }() // fails only on a closed connection

	arrivals := make(chan *stream.Msg, routeBatch)
	group.Go(func() error {
		defer close(arrivals)
		return e.hub.Intake.Follow(ctx, e.hub.Of(">"), floor.Value().Cursor, func(msg *stream.Msg) error {
			select {
			case arrivals <- msg:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() error {
		for first := range arrivals {
			batch := []*stream.Msg{first}
			for range len(arrivals) {
				batch = append(batch, <-arrivals)
			}
			if err := e.forward(ctx, batch); err != nil {
				return err
			}
			last := batch[len(batch)-1].Sequence
			floor.Skip(last)
			e.noteRouted(last)
		}
		return nil
	})
	group.Go(func() error { return e.keepTrimming(ctx) })
	group.Go(func() error { return e.notices.Run(ctx, e.log) })
	group.Go(func() error { return janitor.Run(ctx, e.hub, e.notices, e.log) })
	return group.Wait()
}

func (e *engine) forward(ctx context.Context, batch []*stream.Msg) error {
	var forwarded, rejected []*nats.Msg
	for _, raw := range batch {
		var msg *nats.Msg
		m, err := mail.Parse(e.hub.Subjects, raw)
		if err == nil {
			if msg, err = m.ToInbox(ctx, e.hub, e.partitions); err != nil {
				return err
			}
			forwarded = append(forwarded, msg)
			continue
		}
		e.meters.Refused(mail.Invalid)
		if msg, err = mail.Refuse(ctx, e.hub, m, raw, mail.Verdict{Refusal: mail.Invalid, Reason: err.Error()}); err != nil {
			return err
		} else if msg != nil {
			rejected = append(rejected, msg)
		}
	}
	if _, err := e.hub.Rejected.Write(ctx, rejected...); err != nil {
		return err
	}
	_, err := e.hub.Inbox.Write(ctx, forwarded...)
	return err
}

func answerWhenRouted(ctx context.Context, floor *floor.Floor, question *nats.Msg) {
	ctx, cancel := context.WithTimeout(ctx, routerPatience)
	defer cancel()
	if seq, err := strconv.ParseUint(string(question.Data), 10, 64); err == nil && floor.AwaitRead(ctx, seq) == nil {
		_ = question.Respond(nil) // the asker asks again
	}
}

func (e *engine) noteRouted(seq uint64) {
	for known := e.routed.Load(); known < seq && !e.routed.CompareAndSwap(known, seq); {
		known = e.routed.Load()
	}
}

// awaitRouter returns once everything that the intake holds now has reached the inbox.
func (e *engine) awaitRouter(ctx context.Context) error {
	last, err := e.hub.Intake.LastSeq(ctx, e.hub.Of(">"))
	if err != nil {
		return err
	}
	for e.routed.Load() < last {
		asking, cancel := context.WithTimeout(ctx, routerPatience)
		_, err := e.hub.Conn.RequestWithContext(asking, e.hub.Of(hub.Router), strconv.AppendUint(nil, last, 10))
		cancel()
		if err == nil {
			e.noteRouted(last)
			break
		}
		if !wait.For(ctx, 10*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}
