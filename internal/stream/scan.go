package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
	"github.com/synadia-io/orbit.go/natsext"

	"github.com/durajet/durajet/internal/codec"
)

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
		page, err := UnlessDenied(ctx, s.js.Conn(), "DIRECT.GET."+s.Name, func(ctx context.Context) ([]*Msg, error) { return s.page(ctx, filter, seq) })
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

func (s *Stream) page(ctx context.Context, filter string, seq uint64) ([]*Msg, error) {
	if err := s.pages.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.pages.Release(1)
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return insist(ctx, func(ctx context.Context) ([]*Msg, error) { return s.askForPage(ctx, filter, seq) })
}

func (s *Stream) askForPage(ctx context.Context, filter string, seq uint64) (page []*Msg, _ error) {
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

// ErrIncomplete means that a read found fewer messages than there should be. A replica that lags may have answered.
var ErrIncomplete = errors.New("fewer messages than expected")

// Bodies visits the bodies of the first count messages from seq on that have this subject. With no headers
// to write and parse, and no search past the last of them, it is twice as fast as Scan.
func (s *Stream) Bodies(ctx context.Context, subject string, seq uint64, count int, visit func([]byte) error) error {
	if err := s.pages.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.pages.Release(1)
	for count > 0 {
		var last uint64
		read, err := UnlessDenied(ctx, s.js.Conn(), "DIRECT.GET."+s.Name, func(ctx context.Context) (read int, err error) {
			read, last, err = s.pageOfBodies(ctx, &getRequest{Seq: seq, NextFor: subject, Batch: count, MaxBytes: pageBytes, NoHeaders: true}, visit)
			return read, err
		})
		if err != nil {
			return err
		}
		seq, count = last+1, count-read
	}
	return nil
}

func (s *Stream) pageOfBodies(ctx context.Context, request *getRequest, visit func([]byte) error) (read int, last uint64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	body, err := codec.Marshal(request)
	if err != nil {
		return 0, 0, err
	}
	answers, err := natsext.RequestMany(ctx, s.js.Conn(), jetstream.DefaultAPIPrefix+"DIRECT.GET."+s.Name, body)
	if err != nil {
		return 0, 0, err
	}
	for answer, err := range answers {
		if err != nil {
			return 0, 0, fmt.Errorf("read %s: %w", s.Name, err)
		}
		if answer.Header != nil { // a status, which ends the page
			if last, err = strconv.ParseUint(answer.Header.Get(jetstream.LastSequenceHeader), 10, 64); err != nil || read == 0 {
				return 0, 0, ErrIncomplete
			}
			return read, last, nil
		}
		if err := visit(answer.Data); err != nil {
			return 0, 0, err
		}
		read++
	}
	return 0, 0, fmt.Errorf("read %s: %w", s.Name, nats.ErrTimeout)
}
