// Package timers is the durable timer scheduler.
//
// A KV bucket is each timer's record, under its partition and time slot. One message for each partition,
// put off again and again by delayed redelivery, wakes the partition's owner to load the coming slot. A
// heap in memory gives the millisecond. So a timer that is not due soon costs its owner nothing.
package timers

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
)

// Timer is one wake-up of an instance.
type Timer struct {
	// ID is unique in the hub, and matches [A-Za-z0-9_.-]+. Setting a timer again under its ID is harmless.
	ID       string    `json:"id"`
	Instance string    `json:"instance"`
	Name     string    `json:"name,omitzero"` // for lists
	FireAt   time.Time `json:"fireAt"`
}

// ErrNotOwner means that another scheduler has taken the partition.
var ErrNotOwner = errors.New("another scheduler has taken the partition's timers")

// Store is a bucket of timers. A process opens it once, so that all its partitions commit together.
type Store struct{ bucket *hub.Bucket }

// Open opens a hub's bucket of timers.
func Open(ctx context.Context, js jetstream.JetStream, bucket string) (*Store, error) {
	b, err := hub.OpenBucket(ctx, js, bucket)
	return &Store{b}, err
}

// Each visits the timers that have a record. One that has fired keeps it for a few seconds.
func (st *Store) Each(ctx context.Context, visit func(*Timer)) error {
	return st.bucket.Each(ctx, "*.*.*.*", func(record *stream.Msg) error {
		if timer, err := codec.Unmarshal[Timer](record.Data); err == nil {
			visit(timer)
		}
		return nil
	})
}

// slot is a span of time, counted from 1970. Keys also name its block, so that an owner that comes back
// after a month skips the empty stretches quickly.
type slot int64

const (
	slotSeconds   = 4
	slotsPerBlock = 256
)

func slotOf(t time.Time) slot   { return slot(t.Unix() / slotSeconds) }
func (s slot) start() time.Time { return time.Unix(int64(s)*slotSeconds, 0) }

// keys spells the keys of one partition.
type keys string

func (k keys) owner() string  { return string(k) + ".owner" }
func (k keys) cursor() string { return string(k) + ".cursor" }

func (k keys) block(s slot) string {
	return string(k) + "." + strconv.FormatInt(int64(s/slotsPerBlock), 10) + "."
}

func (k keys) slot(s slot) string {
	return k.block(s) + strconv.FormatInt(int64(s%slotsPerBlock), 10) + "."
}

func (k keys) timer(s slot, id string) string { return k.slot(s) + strings.ReplaceAll(id, ".", "=") }

// Take makes the caller the owner of a partition's timers. From then on the server refuses the previous
// owner's writes, so no timer can land in a slot that the new owner has already loaded.
func (st *Store) Take(ctx context.Context, partition int) (*Scheduler, error) {
	s := &Scheduler{
		bucket: st.bucket, keys: keys(strconv.Itoa(partition)), lag: wakeLag(partition), since: time.Now(),
		armed: map[string]*entry{}, slots: map[slot]*slotState{},
		rearm: make(chan struct{}, 1), room: make(chan struct{}, 1),
	}
	var err error
	if s.epoch, err = s.bucket.Write(ctx, s.bucket.Put(s.keys.owner(), nil)); err != nil {
		return nil, fmt.Errorf("take the timers: %w", err)
	}
	value, _, err := s.bucket.Get(ctx, s.keys.cursor())
	if err != nil {
		return nil, err
	}
	if value == nil {
		s.cursor = slotOf(time.Now())
		err = s.saveCursor(ctx, s.cursor)
	} else {
		var cursor int64
		cursor, err = strconv.ParseInt(string(value), 10, 64)
		s.cursor = slot(cursor)
	}
	s.saved, s.loaded = s.cursor, s.cursor-1
	return s, err
}

func (s *Scheduler) saveCursor(ctx context.Context, cursor slot) error {
	_, err := s.writeAsOwner(ctx, s.bucket.Put(s.keys.cursor(), strconv.AppendInt(nil, int64(cursor), 10)))
	return err
}

func (s *Scheduler) writeAsOwner(ctx context.Context, msgs ...*nats.Msg) (uint64, error) {
	owner := []string{s.bucket.Subject(s.keys.owner())}
	for _, msg := range msgs {
		hub.Guard(msg, s.epoch).Header[jetstream.ExpectedLastSubjSeqSubjHeader] = owner
	}
	seq, err := s.bucket.Write(ctx, msgs...)
	if stream.GuardFailed(err) {
		return 0, ErrNotOwner
	}
	return seq, err
}
