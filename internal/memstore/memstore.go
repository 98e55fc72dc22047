// Package memstore keeps histories in memory as the history stream does: encoded, and behind the guard.
package memstore

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/pkg/events"
)

// ErrGuard is the error of a turn that does not follow the newest one.
var ErrGuard = errors.New("another turn has been stored")

// Store is an instance.Store. Its zero value is empty, and it is safe for concurrent use.
type Store struct {
	mu    sync.Mutex
	seq   uint64
	turns map[string][]turn // of each instance's current run
}

type turn struct {
	seq          uint64
	header, body []byte
}

// LoadAny is history.LoadAny.
func (s *Store) LoadAny(_ context.Context, id string) (*history.Run, error) {
	s.mu.Lock()
	turns := s.turns[id]
	s.mu.Unlock()
	if len(turns) == 0 {
		return nil, nil
	}
	last := turns[len(turns)-1]
	header, err := codec.Unmarshal[history.Turn](last.header)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", history.ErrUnreadable, err)
	}
	run := &history.Run{Head: history.Head{Turn: *header, Seq: last.seq}}
	if run.Purged {
		return run, nil
	}
	for _, stored := range turns {
		if err := run.Add(stored.body); err != nil {
			return nil, err
		}
	}
	return run.Folded()
}

// LastSeq is the sequence of an instance's newest turn or tombstone, or zero.
func (s *Store) LastSeq(_ context.Context, id string) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last(id), nil
}

func (s *Store) last(id string) uint64 {
	if turns := s.turns[id]; len(turns) > 0 {
		return turns[len(turns)-1].seq
	}
	return 0
}

// Append is history.Append.
func (s *Store) Append(_ context.Context, id string, head history.Head, t history.Turn, batch []*events.Event, newRun bool) (history.Head, error) {
	next := head.Next(t, batch, newRun)
	header, err := codec.Marshal(&next.Turn)
	if err != nil {
		return head, err
	}
	body, err := events.EncodeBatch(batch)
	if err != nil {
		return head, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last(id) != head.Seq {
		return head, ErrGuard
	}
	if newRun {
		delete(s.turns, id)
	}
	next.Seq = s.add(id, turn{header: header, body: body})
	return next, nil
}

// Purge replaces a history with a tombstone, which stays.
func (s *Store) Purge(ctx context.Context, head history.Head, remains *history.Remains) (history.Head, error) {
	return s.Append(ctx, remains.Instance, head, remains.Tombstone(head), nil, true)
}

// RemoveThrough removes an instance's turns up to a sequence, as a purge of its subject does.
func (s *Store) RemoveThrough(id string, seq uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.turns[id]) > 0 && s.turns[id][0].seq <= seq {
		s.turns[id] = s.turns[id][1:]
	}
}

// Damage gives an instance a history that cannot be read.
func (s *Store) Damage(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(id, turn{header: []byte("not JSON")})
}

func (s *Store) add(id string, t turn) uint64 {
	if s.turns == nil {
		s.turns = map[string][]turn{}
	}
	s.seq++
	t.seq = s.seq
	s.turns[id] = append(s.turns[id], t)
	return t.seq
}
