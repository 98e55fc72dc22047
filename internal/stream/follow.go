package stream

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/wait"
)

// ConsumerLinger is how long the server keeps the temporary consumer of a process that died.
const ConsumerLinger = 20 * time.Second

const (
	followBatch = 256
	heartbeat   = 2 * time.Second

	statusHeartbeat    = "100"
	statusNoResponders = "503"
)

// Follow visits, in order, every message after seq that matches filter, as it arrives, until ctx ends.
// It has a consumer of its own, so no other reader can take a message from it, and makes another when
// that one is lost. nats.go's ordered consumer can take 10 s over that, heeding no context, and misses the
// loss of a message until another follows it.
func (s *Stream) Follow(ctx context.Context, filter string, after uint64, visit func(*Msg) error) error {
	for {
		consumer, err := s.CreateConsumer(ctx, jetstream.ConsumerConfig{
			FilterSubject: filter, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
			AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: ConsumerLinger, MemoryStorage: true, Replicas: 1,
		})
		if err != nil {
			return fmt.Errorf("follow %s: %w", s.Name, err)
		}
		if err := s.consume(ctx, consumer, func(msg *Msg) error { after = msg.Sequence; return visit(msg) }); err != nil {
			return err
		}
		wait.For(ctx, 10*time.Millisecond)
	}
}

// consume returns nil when the consumer is lost, or a message on its way from it.
func (s *Stream) consume(ctx context.Context, consumer jetstream.Consumer, visit func(*Msg) error) error {
	defer s.Forget(consumer)
	nc, answers := s.js.Conn(), make(chan *nats.Msg, 2*followBatch)
	inbox := nc.NewInbox()
	sub, err := nc.ChanSubscribe(inbox+".*", answers)
	if err != nil {
		return fmt.Errorf("follow %s: %w", s.Name, err)
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only on a closed connection

	next := jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + s.Name + "." + consumer.CachedInfo().Name
	pull := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d,"idle_heartbeat":%d}`,
		followBatch, nc.MaxPayload()+16<<10, ConsumerLinger/2, heartbeat)
	created, silence := time.Now(), time.NewTimer(2*heartbeat)
	defer silence.Stop()
	var reply string
	var received, pulls, owed uint64
	for {
		if owed == 0 {
			pulls, owed = pulls+1, followBatch
			if reply = inbox + "." + strconv.FormatUint(pulls, 10); nc.PublishRequest(next, reply, pull) != nil {
				return nil
			}
		}
		var msg *nats.Msg
		silence.Reset(2 * heartbeat)
		select {
		case msg = <-answers:
		case <-silence.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
		if msg.Reply != "" {
			meta, err := msg.Metadata()
			if received, owed = received+1, owed-1; err != nil || meta.Sequence.Consumer != received {
				return err
			}
			if err := visit(&Msg{Subject: msg.Subject, Sequence: meta.Sequence.Stream, Header: msg.Header, Data: msg.Data, Time: meta.Timestamp}); err != nil {
				return err
			}
			continue
		}
		switch status := msg.Header.Get("Status"); {
		case msg.Subject != reply: // about an earlier pull
		case status == statusHeartbeat && msg.Header.Get("Nats-Last-Consumer") == strconv.FormatUint(received, 10):
		case PullIsOver(status, msg.Header.Get("Description")):
			owed = 0
		case status == statusNoResponders && time.Since(created) < time.Second: // word of a new consumer takes a moment to spread
			wait.For(ctx, 5*time.Millisecond)
			owed = 0
		default:
			return nil
		}
	}
}

// PullIsOver reports whether the server's status ends a pull in one of the ordinary ways.
func PullIsOver(status, description string) bool {
	return status == "408" || description == "Batch Completed" || description == "Message Size Exceeds MaxBytes"
}

// Forget deletes a temporary consumer without waiting; if that fails, the consumer expires.
func (s *Stream) Forget(consumer jetstream.Consumer) {
	if info := consumer.CachedInfo(); info != nil {
		_ = s.js.Conn().Publish(jetstream.DefaultAPIPrefix+"CONSUMER.DELETE."+s.Name+"."+info.Name, nil)
	}
}
