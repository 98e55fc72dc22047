package stream

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// ConsumerLinger is how long the server keeps the temporary consumer of a process that died.
const ConsumerLinger = 20 * time.Second

// Follow visits, in order, every message after seq that matches filter, as it arrives, until ctx ends.
// It has a consumer of its own, so no other reader can take a message from it.
func (s *Stream) Follow(ctx context.Context, filter string, after uint64, visit func(*Msg) error) error {
	consumer, err := s.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{filter}, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		InactiveThreshold: ConsumerLinger, MaxResetAttempts: 1,
	})
	if err != nil {
		return fmt.Errorf("follow %s: %w", s.Name, err)
	}
	defer s.Forget(consumer)
	messages, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(256, int(s.js.Conn().MaxPayload())+16<<10),
		jetstream.PullExpiry(ConsumerLinger/2), jetstream.PullHeartbeat(2*time.Second))
	if err != nil {
		return fmt.Errorf("follow %s: %w", s.Name, err)
	}
	defer messages.Stop()
	for {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return fmt.Errorf("follow %s: %w", s.Name, err)
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		err = visit(&Msg{Subject: msg.Subject(), Sequence: meta.Sequence.Stream, Header: msg.Headers(), Data: msg.Data(), Time: meta.Timestamp})
		if err != nil {
			return err
		}
	}
}

// Forget deletes a temporary consumer without waiting; if that fails, the consumer expires.
func (s *Stream) Forget(consumer jetstream.Consumer) {
	if info := consumer.CachedInfo(); info != nil {
		_ = s.js.Conn().Publish(jetstream.DefaultAPIPrefix+"CONSUMER.DELETE."+s.Name+"."+info.Name, nil)
	}
}
