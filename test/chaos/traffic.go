package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/wait"
	"github.com/durajet/durajet/pkg/client"
)

// maxSending bounds the callers that wait for an answer.
const maxSending = 4000

// order is an instance as its caller knows it.
type order struct {
	ID   string
	Job  job
	Sent time.Time
	// Waited is how long the start took.
	Waited time.Duration
	// Started says that the start was acknowledged, and Raised how many events were: the numbers from 1 on.
	Started bool
	Raised  int
	// Failure is why the caller gave up.
	Failure error
}

// traffic is the callers. Each repeats a call until it is acknowledged, and never after that.
type traffic struct {
	settings
	hub      *hub.Hub
	client   *client.Client
	sending  chan struct{}
	failures sync.Map // by text

	mu     sync.Mutex
	orders []order
}

func newTraffic(s settings, h *hub.Hub, c *client.Client) *traffic {
	return &traffic{settings: s, hub: h, client: c, sending: make(chan struct{}, maxSending)}
}

const idPrefix = "i"

func (t *traffic) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.orders)
}

func (t *traffic) idle() bool { return len(t.sending) == 0 }

func (t *traffic) snapshot() []order {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]order(nil), t.orders...)
}

// spread starts count instances over a span of time, or more slowly if too many callers wait.
func (t *traffic) spread(ctx context.Context, count int, span time.Duration, next func() job) error {
	const tick = 50 * time.Millisecond // callers that come together share their commits, which spares the CPU
	for began, sent := time.Now(), 0; sent < count || time.Since(began) < span; {
		for ; sent < count && time.Duration(sent)*span <= time.Duration(count)*time.Since(began); sent++ {
			select {
			case t.sending <- struct{}{}:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			t.place(ctx, next())
		}
		if err := wait.Sleep(ctx, tick); err != nil {
			return err
		}
	}
	return nil
}

func (t *traffic) place(ctx context.Context, j job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	index := len(t.orders)
	o := order{ID: idPrefix + strconv.Itoa(index), Job: j, Sent: time.Now()}
	t.orders = append(t.orders, o)
	go func() {
		defer func() { <-t.sending }()
		o.Failure = t.send(ctx, &o, index%8 == 0)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.orders[index] = o
	}()
}

func (t *traffic) send(ctx context.Context, o *order, bare bool) error {
	err := t.call(ctx, "start", func() error {
		if bare {
			return t.publish(ctx, t.hub.Of(hub.Start, errand.Name(), o.ID), o.ID, o.Job)
		}
		_, err := client.Start(ctx, t.client, errand, o.Job, client.WithID(o.ID))
		if errors.Is(err, client.ErrExists) {
			return nil // an earlier try was stored after all
		}
		return err
	})
	o.Waited = time.Since(o.Sent)
	for o.Started = err == nil; err == nil && o.Raised < o.Job.Events; {
		n, key := o.Raised+1, fmt.Sprint("number ", o.Raised+1)
		err = t.call(ctx, "raise "+key, func() error {
			if bare {
				return t.publish(ctx, t.hub.Of(hub.Raise, o.ID, number.Name()), key, n)
			}
			_, err := client.Raise(ctx, t.client, o.ID, number, n, client.WithKey(key))
			return err
		})
		if err == nil {
			o.Raised = n
		}
	}
	return err
}

// call repeats a call whose outcome is unknown. A refusal is final: none of these calls deserves one.
func (t *traffic) call(ctx context.Context, what string, try func() error) error {
	var refusal error
	err := t.retry(ctx, what, func() error {
		err := try()
		t.noteError(err)
		if errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrFinished) || errors.Is(err, client.ErrRejected) {
			refusal, err = fmt.Errorf("%s: %w", what, err), nil
		}
		return err
	})
	return errors.Join(err, refusal)
}

// noteError logs the first call that fails in each way, for a reader to judge whether it is clear.
func (t *traffic) noteError(err error) {
	if err == nil {
		return
	}
	if _, seen := t.failures.LoadOrStore(err.Error(), true); !seen && !errors.Is(err, context.Canceled) {
		t.log.Printf("a caller is told: %v", err)
	}
}

// publish does what `nats pub -J` does.
func (t *traffic) publish(ctx context.Context, subject, key string, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		_, err = t.hub.JS.PublishMsg(ctx, &nats.Msg{Subject: subject, Data: body, Header: nats.Header{mail.KeyHeader: {key}}})
	}
	return err
}
