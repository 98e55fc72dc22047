package timers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/stream"
)

// wakeLag puts each wake-up a little into its slot, by when the previous slot's timers are done. It differs
// among partitions, because all their purges at once would hold up the server for tens of milliseconds.
func wakeLag(partition int) time.Duration {
	return time.Duration(2+partition%16) * 125 * time.Millisecond
}

// keepLoaded keeps the current slot and the next in memory. The owner key is the partition's one wake-up
// message: each delivery loads what is coming, and is put off until the next slot. A delayed NAK for each
// timer would not do, because a steady flow of them stops all redelivery on a consumer.
func (s *Scheduler) keepLoaded(ctx context.Context) error {
	wakeUps, err := s.bucket.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: s.bucket.Subject(s.keys.owner()), AckPolicy: jetstream.AckExplicitPolicy, AckWait: time.Hour,
		InactiveThreshold: stream.ConsumerLinger, MemoryStorage: true, Replicas: 1,
	})
	if err != nil {
		return fmt.Errorf("create the timers' wake-up consumer: %w", err)
	}
	defer s.bucket.Forget(wakeUps)
	for {
		wakeUp, err := s.awaitWakeUp(ctx, wakeUps)
		if err != nil {
			return err
		}
		now := slotOf(time.Now())
		if err := s.loadThrough(ctx, now+1); err != nil {
			return err
		}
		if err := s.retire(ctx, now); err != nil {
			return err
		}
		delay := time.Until((now + 1).start()) + s.lag
		if err := wakeUp.NakWithDelay(min(max(delay, time.Millisecond), slotSeconds*time.Second+s.lag)); err != nil {
			return err
		}
	}
}

func (s *Scheduler) awaitWakeUp(ctx context.Context, wakeUps jetstream.Consumer) (jetstream.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*slotSeconds*time.Second)
	defer cancel()
	wakeUp, err := wakeUps.Next(jetstream.FetchContext(ctx))
	for errors.Is(err, nats.ErrNoResponders) && time.Since(s.since) < time.Second {
		time.Sleep(10 * time.Millisecond) // on a cluster, word of a new consumer takes a moment to spread
		wakeUp, err = wakeUps.Next(jetstream.FetchContext(ctx))
	}
	if err != nil {
		return nil, fmt.Errorf("wait for the timers' wake-up: %w", err)
	}
	meta, err := wakeUp.Metadata()
	if err == nil && meta.Sequence.Stream != s.epoch {
		err = ErrNotOwner
	}
	return wakeUp, err
}

func (s *Scheduler) loadThrough(ctx context.Context, last slot) error {
	for next := s.loaded + 1; next <= last; next = s.loaded + 1 {
		// A block that is wholly in the past gets no new timers, so an empty one can be skipped.
		if blockEnd := next + slotsPerBlock - 1; next%slotsPerBlock == 0 && blockEnd < last-2 {
			seq, err := s.bucket.LastSeq(ctx, s.bucket.Subject(s.keys.block(next)+">"))
			if err != nil {
				return err
			}
			if seq == 0 {
				s.markLoaded(blockEnd)
				continue
			}
		}
		// Marking comes first: a timer stored after this arms itself, and one stored before it is read.
		s.markLoaded(next)
		if err := s.bucket.Each(ctx, s.keys.slot(next)+"*", func(msg *stream.Msg) error { return s.load(ctx, next, msg) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) markLoaded(through slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loaded = through
}

func (s *Scheduler) load(ctx context.Context, at slot, record *stream.Msg) error {
	timer, err := codec.Unmarshal[Timer](record.Data)
	if err != nil {
		return nil // not a timer, so someone else wrote it; it must not stop the real ones.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.armed) >= maxArmed {
		s.mu.Unlock()
		select {
		case <-s.room:
		case <-ctx.Done():
		}
		s.mu.Lock()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	s.arm(&entry{Timer: *timer, slot: at}, record.Sequence)
	return nil
}

// retire removes the records of past slots whose timers are all done, and moves the cursor past them.
func (s *Scheduler) retire(ctx context.Context, now slot) error {
	spent := map[slot]uint64{}
	s.mu.Lock()
	for ; s.cursor < now && s.cursor <= s.loaded; s.cursor++ {
		if state := s.slots[s.cursor]; state != nil {
			if state.open > 0 {
				break
			}
			spent[s.cursor] = state.lastSeq
			delete(s.slots, s.cursor)
		}
	}
	cursor := s.cursor
	s.mu.Unlock()

	for at, lastSeq := range spent {
		if lastSeq == 0 {
			continue
		}
		// The sequence keeps an owner that has been replaced from purging what its successor stored.
		err := s.bucket.Purge(ctx, jetstream.WithPurgeSubject(s.bucket.Subject(s.keys.slot(at)+"*")), jetstream.WithPurgeSequence(lastSeq+1))
		if err != nil {
			return fmt.Errorf("purge fired timers: %w", err)
		}
	}
	if cursor-s.saved < saveEvery {
		return nil
	}
	s.saved = cursor
	return s.saveCursor(ctx, cursor)
}

// saveEvery is how many slots the stored cursor may lag. A new owner finds those slots empty.
const saveEvery = 16
