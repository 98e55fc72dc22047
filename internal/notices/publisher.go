// Package notices turns the history into lifecycle notices, for as long as anyone consumes them.
package notices

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
)

const (
	// publishEvery lets notices gather, so that they share their fsyncs.
	publishEvery = 250 * time.Millisecond
	// lookEvery is how long a new consumer can go unnoticed.
	lookEvery = time.Second
	perWrite  = 1000
	cursorKey = "notices"
)

// cursor is the last turn whose notices are known to be stored, as are those of all before it.
type cursor struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
}

// Publisher is one orchestrator's part in the notices. It is safe for concurrent use.
type Publisher struct {
	hub *hub.Hub

	mu     sync.Mutex
	looked time.Time
	demand *demand
}

// demand is the stream of notices while it has consumers.
type demand struct {
	*stream.Stream
	since time.Time // when the oldest of them was made
}

// New returns a publisher for a hub.
func New(h *hub.Hub) *Publisher { return &Publisher{hub: h} }

// Run publishes until ctx ends. One replica at a time should call it; two only repeat each other.
func (p *Publisher) Run(ctx context.Context, log *slog.Logger) error {
	for failing, ticks := false, time.Tick(publishEvery); ; {
		err := p.Flush(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("notices are delayed", "error", err)
		}
		failing = err != nil
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Flush publishes the notices of every turn that was stored before the call.
func (p *Publisher) Flush(ctx context.Context) error {
	d, from, err := p.owed(ctx)
	if from == 0 {
		return err
	}
	var (
		batch []*nats.Msg
		read  cursor
	)
	store := func() error {
		position, err := codec.Marshal(&read)
		if err == nil {
			_, err = d.Write(ctx, batch...)
		}
		if batch = nil; err == nil {
			_, err = p.hub.State.Write(ctx, p.hub.State.Put(cursorKey, position))
		}
		return err
	}
	err = p.hub.History.Scan(ctx, p.hub.Of(hub.History, ">"), from, func(turn *stream.Msg) error {
		notices, err := noticesOf(ctx, p.hub, turn)
		if err == nil && len(batch)+len(notices) > perWrite {
			err = store()
		}
		batch, read = append(batch, notices...), cursor{turn.Sequence, turn.Time}
		return err
	})
	if err != nil || read.Seq == 0 {
		return err
	}
	return store()
}

// Rescue publishes what is owed of one run. Call it before the run's turns are erased, since Flush could then
// no longer find them.
func (p *Publisher) Rescue(ctx context.Context, id string, head *history.Head) error {
	if head.Seq == 0 {
		return nil
	}
	d, from, err := p.owed(ctx)
	if from == 0 {
		return err
	}
	var batch []*nats.Msg
	err = p.hub.History.ScanThrough(ctx, p.hub.OfInstance(hub.History, id), max(from, head.RunStart()), head.Seq, func(turn *stream.Msg) error {
		notices, err := noticesOf(ctx, p.hub, turn)
		batch = append(batch, notices...)
		return err
	})
	if err == nil {
		_, err = d.Write(ctx, batch...)
	}
	return err
}

// Owed returns the sequence of the history from which no turn may be removed yet, or zero if any may.
func (p *Publisher) Owed(ctx context.Context) (uint64, error) {
	_, from, err := p.owed(ctx)
	return from, err
}

// owed returns the sequence of the history from which notices are owed, or zero if none are.
func (p *Publisher) owed(ctx context.Context) (d *demand, from uint64, err error) {
	if d, err = p.currentDemand(ctx); d == nil {
		return nil, 0, err
	}
	saved, _, err := p.hub.State.Get(ctx, cursorKey)
	if err != nil {
		return nil, 0, err
	}
	if done, err := codec.Unmarshal[cursor](saved); err == nil && !done.Time.Before(d.since) {
		return d, done.Seq + 1, nil
	}
	from, err = p.hub.History.SeqAt(ctx, d.since) // what came while nobody listened is skipped
	return d, from, err
}

// currentDemand returns nil if the notices had no consumer a moment ago.
func (p *Publisher) currentDemand(ctx context.Context) (*demand, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.looked) >= lookEvery {
		d, err := findDemand(ctx, p.hub)
		if err != nil {
			return nil, err
		}
		if d != nil && p.demand != nil {
			d.Stream = p.demand.Stream // one handle, so that writes commit together
		}
		p.demand, p.looked = d, time.Now()
	}
	return p.demand, nil
}

func findDemand(ctx context.Context, h *hub.Hub) (*demand, error) {
	ctx, cancel := context.WithTimeout(ctx, stream.Timeout)
	defer cancel()
	s, err := stream.Open(ctx, h.JS, h.NoticeStream())
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && s.CachedInfo().State.Consumers == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var d *demand
	consumers := s.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		if d == nil || consumer.Created.Before(d.since) {
			d = &demand{s, consumer.Created}
		}
	}
	return d, consumers.Err()
}
