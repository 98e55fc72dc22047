// Package stream reads and writes one JetStream stream the way the engine needs: reads that are never
// stale, and writes that share their fsyncs.
package stream

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
	"golang.org/x/sync/semaphore"

	"github.com/durajet/durajet/internal/codec"
)

// Timeout bounds one request to the server.
const Timeout = 5 * time.Second

// Stream is a handle on a stream. A process keeps one for each, so that all its writes commit together.
type Stream struct {
	jetstream.Stream
	js   jetstream.JetStream
	Name string
	*writer
	// The server drops a connection that falls 64 MiB behind, so only so many answers may be on their way.
	gets, pages *semaphore.Weighted
	answerSize  atomic.Int64 // the largest of recent answers to a get
}

// Msg is a stored message.
type Msg = jetstream.RawStreamMsg

// Open returns a handle on a stream that exists. Writes wait for acknowledgements as long as js lets them.
func Open(ctx context.Context, js jetstream.JetStream, name string) (*Stream, error) {
	s, err := js.Stream(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", name, err)
	}
	return &Stream{Stream: s, js: js, Name: name, writer: &writer{js: js}, gets: semaphore.NewWeighted(getBytes), pages: semaphore.NewWeighted(4)}, nil
}

type getRequest struct {
	Seq     uint64 `json:"seq,omitzero"`
	LastFor string `json:"last_by_subj,omitzero"`
	NextFor string `json:"next_by_subj,omitzero"`
}

type getResponse struct {
	Error   *jetstream.APIError `json:"error"`
	Message struct {
		Subject string    `json:"subject"`
		Seq     uint64    `json:"seq"`
		Header  []byte    `json:"hdrs"`
		Data    []byte    `json:"data"`
		Time    time.Time `json:"time"`
	} `json:"message"`
}

// Last returns the newest message that matches filter, or nil.
func (s *Stream) Last(ctx context.Context, filter string) (*Msg, error) {
	return s.get(ctx, &getRequest{LastFor: filter})
}

// LastSeq returns the sequence of the newest message that matches filter, or zero.
func (s *Stream) LastSeq(ctx context.Context, filter string) (uint64, error) {
	last, err := s.Last(ctx, filter)
	if last == nil {
		return 0, err
	}
	return last.Sequence, nil
}

// Next returns the first message from seq on that matches filter, or nil.
func (s *Stream) Next(ctx context.Context, filter string, seq uint64) (*Msg, error) {
	return s.get(ctx, &getRequest{Seq: seq, NextFor: filter})
}

// At returns the message with this sequence, or nil.
func (s *Stream) At(ctx context.Context, seq uint64) (*Msg, error) {
	return s.get(ctx, &getRequest{Seq: seq})
}

const (
	getBytes = 16 << 20
	maxGets  = 256 // gets wait behind each atomic batch, so few at a time would be few a second
)

// get asks the stream's leader. nats.go's own getters ask any replica when the stream allows direct gets.
func (s *Stream) get(ctx context.Context, request *getRequest) (*Msg, error) {
	expected := min(max(s.answerSize.Load(), getBytes/maxGets), getBytes)
	if err := s.gets.Acquire(ctx, expected); err != nil {
		return nil, err
	}
	defer s.gets.Release(expected)
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	body, err := codec.Marshal(request)
	if err != nil {
		return nil, err
	}
	reply, err := s.js.Conn().RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+s.Name, body)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Name, err)
	}
	s.answerSize.Store(max(int64(len(reply.Data)), s.answerSize.Load()/16*15))
	response, err := codec.Unmarshal[getResponse](reply.Data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", s.Name, err)
	case response.Error != nil && response.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return nil, nil
	case response.Error != nil:
		return nil, fmt.Errorf("read %s: %w", s.Name, response.Error)
	}
	m := response.Message
	msg := &Msg{Subject: m.Subject, Sequence: m.Seq, Data: m.Data, Time: m.Time}
	if len(m.Header) > 0 {
		msg.Header, err = nats.DecodeHeadersMsg(m.Header)
	}
	return msg, err
}

const (
	pageMessages = 2000
	pageBytes    = 2 << 20
)

// Scan visits, in order, every message from seq on that matches filter and was stored before the call.
func (s *Stream) Scan(ctx context.Context, filter string, seq uint64, visit func(*Msg) error) error {
	last, err := s.LastSeq(ctx, filter)
	if err != nil {
		return err
	}
	return s.ScanThrough(ctx, filter, seq, last, visit)
}

// ScanThrough is Scan up to a known sequence.
func (s *Stream) ScanThrough(ctx context.Context, filter string, seq, last uint64, visit func(*Msg) error) error {
	for seq = max(seq, 1); seq <= last; {
		page, err := s.page(ctx, filter, seq)
		if err != nil {
			return err
		}
		if len(page) == 0 { // a replica that lags may have answered, so the leader has the last word
			next, err := s.Next(ctx, filter, seq)
			if next == nil {
				return err
			}
			page = append(page, next)
		}
		for _, msg := range page {
			if seq = msg.Sequence + 1; msg.Sequence > last {
				break
			}
			if err := visit(msg); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Stream) page(ctx context.Context, filter string, seq uint64) (page []*Msg, _ error) {
	if err := s.pages.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.pages.Release(1)
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	messages, err := jetstreamext.GetBatch(ctx, s.js, s.Name, pageMessages,
		jetstreamext.GetBatchSeq(seq), jetstreamext.GetBatchSubject(filter), jetstreamext.GetBatchMaxBytes(pageBytes))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Name, err)
	}
	for msg, err := range messages {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", s.Name, err)
		}
		page = append(page, msg)
	}
	return page, nil
}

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
