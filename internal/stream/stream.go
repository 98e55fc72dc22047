// Package stream reads and writes one JetStream stream the way the engine needs: reads that are never
// stale, and writes that share their fsyncs.
package stream

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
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
	quorum      *quorum      // nil on a lone server
}

// Msg is a stored message.
type Msg = jetstream.RawStreamMsg

// Open returns a handle on a stream that exists. Writes wait for acknowledgements as long as js lets them.
func Open(ctx context.Context, js jetstream.JetStream, name string) (*Stream, error) {
	s, err := js.Stream(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", name, err)
	}
	opened := &Stream{Stream: s, js: js, Name: name, writer: &writer{js: js, stream: name}, gets: semaphore.NewWeighted(getBytes), pages: semaphore.NewWeighted(4)}
	if js.Conn().ConnectedClusterName() != "" || s.CachedInfo().Config.Replicas > 1 { // replicas can be added later
		opened.quorum = &quorum{asking: make(chan struct{}, 1)}
	}
	return opened, nil
}

type getRequest struct {
	Seq     uint64 `json:"seq,omitzero"`
	LastFor string `json:"last_by_subj,omitzero"`
	NextFor string `json:"next_by_subj,omitzero"`

	// Only a direct get takes these.
	Batch     int  `json:"batch,omitzero"`
	MaxBytes  int  `json:"max_bytes,omitzero"`
	NoHeaders bool `json:"no_hdr,omitzero"`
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
	if err := s.AwaitQuorum(ctx); err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Name, err)
	}
	reply, err := s.request(ctx, "STREAM.MSG.GET.", body)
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

func (s *Stream) request(ctx context.Context, operation string, body []byte) (*nats.Msg, error) {
	subject := jetstream.DefaultAPIPrefix + operation + s.Name
	return UnlessDenied(ctx, s.js.Conn(), subject, func(ctx context.Context) (*nats.Msg, error) {
		return s.js.Conn().RequestWithContext(ctx, subject, body)
	})
}
