package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

// headersPerPull keeps a pull of the largest headers below the 64 MiB at which the server drops a connection.
const headersPerPull = 1000

var errHeadersLost = errors.New("some headers were lost on their way from the server; try again")

// Headers visits, in order and without their bodies, the messages from seq on, until visit returns false or
// none is left. That includes those stored meanwhile, one of which may have replaced a message not yet read.
func (s *Stream) Headers(ctx context.Context, seq uint64, visit func(*Msg) bool) error {
	return s.headers(ctx, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: max(seq, 1)}, visit)
}

// LastHeaders is Headers for the last message of each subject. The stream takes no write while the server finds them.
func (s *Stream) LastHeaders(ctx context.Context, filter string, visit func(*Msg) bool) error {
	return s.headers(ctx, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy, FilterSubject: filter}, visit)
}

func (s *Stream) headers(ctx context.Context, config jetstream.ConsumerConfig, visit func(*Msg) bool) error {
	config.HeadersOnly, config.AckPolicy = true, jetstream.AckNonePolicy
	config.InactiveThreshold, config.MemoryStorage, config.Replicas = ConsumerLinger, true, 1
	consumer, err := s.CreateConsumer(ctx, config)
	if err != nil {
		return fmt.Errorf("read %s: %w", s.Name, err)
	}
	defer s.Forget(consumer)
	// nats.go's Fetch ends alike when it has timed out and when nothing is left.
	nc, answers := s.js.Conn(), make(chan *nats.Msg, headersPerPull+1)
	sub, err := nc.ChanSubscribe(nc.NewInbox(), answers)
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only on a closed connection

	next := jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + s.Name + "." + consumer.CachedInfo().Name
	pull := fmt.Appendf(nil, `{"batch":%d,"no_wait":true}`, headersPerPull)
	for received, more, began := uint64(0), true, time.Now(); more && err == nil; {
		if err = nc.PublishRequest(next, sub.Subject, pull); err == nil {
			more, err = takePull(ctx, answers, received, visit)
		}
		if errors.Is(err, nats.ErrNoResponders) && time.Since(began) < Timeout {
			more, err = true, nil // on a cluster, word of a new consumer takes a moment to reach every server
			time.Sleep(10 * time.Millisecond)
		} else {
			received += headersPerPull
		}
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", s.Name, err)
	}
	return nil
}

// takePull visits the answers to one pull, and reports whether to pull again.
func takePull(ctx context.Context, answers <-chan *nats.Msg, received uint64, visit func(*Msg) bool) (more bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	for range headersPerPull {
		var msg *nats.Msg
		select {
		case msg = <-answers:
		case <-ctx.Done():
			return false, ctx.Err()
		}
		if msg.Reply == "" {
			return false, pullError(msg.Header)
		}
		meta, err := msg.Metadata()
		if err != nil {
			return false, err
		}
		if received++; meta.Sequence.Consumer != received {
			return false, errHeadersLost
		}
		if !visit(&Msg{Subject: msg.Subject, Sequence: meta.Sequence.Stream, Header: msg.Header, Time: meta.Timestamp}) {
			return false, nil
		}
	}
	return true, nil
}

// pullError is nil for a pull that ended because no message was left.
func pullError(header nats.Header) error {
	switch status := header.Get("Status"); status {
	case "404", "408":
		return nil
	case "503":
		return nats.ErrNoResponders
	default:
		return fmt.Errorf("the server ended a pull: %s %s", status, header.Get("Description"))
	}
}

// SeqAt returns the sequence of the first message that was stored at a time or later, or zero.
func (s *Stream) SeqAt(ctx context.Context, at time.Time) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	messages, err := jetstreamext.GetBatch(ctx, s.js, s.Name, 1, jetstreamext.GetBatchStartTime(at))
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", s.Name, err)
	}
	for msg, err := range messages {
		if err == nil {
			return msg.Sequence, nil
		}
		if !errors.Is(err, jetstreamext.ErrNoMessages) {
			return 0, fmt.Errorf("read %s: %w", s.Name, err)
		}
	}
	return 0, nil
}
