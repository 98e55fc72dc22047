package timers

import (
	"container/heap"
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
)

const (
	// maxArmed bounds how many timers a partition loads before some have fired.
	maxArmed = 20_000
	// maxFiring bounds how many timers of a partition have fired and are not yet taken.
	maxFiring = 512
)

// Scheduler keeps the timers of one partition.
type Scheduler struct {
	bucket *hub.Bucket
	keys   keys
	epoch  uint64 // revision of the owner key
	lag    time.Duration
	since  time.Time
	saved  slot // the cursor in the bucket

	mu     sync.Mutex
	cursor slot // earlier slots are finished with
	loaded slot // slots up to this one are in memory
	slots  map[slot]*slotState
	armed  map[string]*entry // until they are done
	queue  queue
	firing int

	rearm chan struct{} // the next thing to fire may have changed
	room  chan struct{} // a timer left memory
}

type slotState struct {
	open    int    // timers that are being stored, are armed or are firing
	lastSeq uint64 // of the newest record that this owner knows
}

// Due is a timer that has fired.
type Due struct {
	Timer
	// Stored tells a timer that was Set from one that was only Armed.
	Stored bool
	// Taken makes room for another timer to fire. Call it once, before Done.
	Taken func()
	// Done says that the firing is recorded. Until then the timer's record stays, and a new owner fires it again.
	Done func()
}

// Epoch is a number that no other spell of ownership, of any partition of the hub, has.
func (s *Scheduler) Epoch() uint64 { return s.epoch }

// Run loads timers as their time nears and hands them to fire, never early and in order, until ctx ends,
// something fails, or another scheduler takes the partition.
func (s *Scheduler) Run(ctx context.Context, fire func(context.Context, []Due) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.keepLoaded(ctx) })
	group.Go(func() error { return s.keepFiring(ctx, fire) })
	return group.Wait()
}

// Set stores timers, and arms those whose slot is already loaded.
func (s *Scheduler) Set(ctx context.Context, timers ...Timer) error {
	entries, msgs := make([]*entry, len(timers)), make([]*nats.Msg, len(timers))
	for i := range timers {
		value, err := codec.Marshal(&timers[i])
		if err != nil {
			return err
		}
		entries[i], msgs[i] = &entry{Timer: timers[i]}, s.bucket.Put("", value)
	}
	s.mu.Lock()
	for i, e := range entries {
		// An overdue timer goes in the current slot: its own may be finished with.
		e.slot = max(slotOf(e.FireAt), slotOf(time.Now()), s.cursor)
		if len(s.armed)+i >= 2*maxArmed { // firing is far behind, so it waits on disk for a slot that is not loaded
			e.slot = max(e.slot, s.loaded+1)
		}
		msgs[i].Subject = s.bucket.Subject(s.keys.timer(e.slot, e.ID))
		s.state(e.slot).open++
	}
	s.mu.Unlock()

	seq, err := s.writeAsOwner(ctx, msgs...)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range entries {
		if err == nil && e.slot <= s.loaded {
			s.arm(e, seq)
		}
		if s.slots[e.slot].open--; s.slots[e.slot].open == 0 && e.slot > s.loaded {
			delete(s.slots, e.slot)
		}
	}
	return err
}

// unstored is the slot of a timer that has no record.
const unstored slot = 0

// Arm keeps a timer in memory only, and the caller must be able to arm it again under another owner. With
// no room, it returns false.
func (s *Scheduler) Arm(timer Timer) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.armed) >= maxArmed {
		return false
	}
	s.arm(&entry{Timer: timer, slot: unstored}, 0)
	return true
}

// Disarm undoes Arm.
func (s *Scheduler) Disarm(timer Timer) { s.disarm(timer) }

// disarm takes a timer out of memory, and returns the slot of its record.
func (s *Scheduler) disarm(timer Timer) slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.armed[timer.ID]
	if e == nil || e.index < 0 {
		return slotOf(timer.FireAt)
	}
	heap.Remove(&s.queue, e.index)
	s.forget(e)
	return e.slot
}

// Clear removes timers, so that they cause no wake-up.
func (s *Scheduler) Clear(ctx context.Context, timers ...Timer) error {
	msgs := make([]*nats.Msg, len(timers))
	for i, timer := range timers {
		msgs[i] = s.bucket.Delete(s.keys.timer(s.disarm(timer), timer.ID))
	}
	_, err := s.bucket.Write(ctx, msgs...)
	return err
}

func (s *Scheduler) state(at slot) *slotState {
	if s.slots[at] == nil {
		s.slots[at] = new(slotState)
	}
	return s.slots[at]
}

func (s *Scheduler) arm(e *entry, seq uint64) {
	state := s.state(e.slot)
	state.lastSeq = max(state.lastSeq, seq)
	if s.armed[e.ID] != nil {
		return
	}
	state.open++
	s.armed[e.ID] = e
	if heap.Push(&s.queue, e); e.index == 0 {
		nudge(s.rearm)
	}
}

func (s *Scheduler) forget(e *entry) {
	s.slots[e.slot].open--
	delete(s.armed, e.ID)
	nudge(s.room)
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Scheduler) keepFiring(ctx context.Context, fire func(context.Context, []Due) error) error {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		due, wait := s.takeDue()
		if len(due) > 0 {
			if err := fire(ctx, due); err != nil {
				return err
			}
			continue
		}
		alarm.Reset(wait)
		select {
		case <-alarm.C:
		case <-s.rearm:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// takeDue returns the timers to fire now, or how long to wait before asking again.
func (s *Scheduler) takeDue() (due []Due, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now().Round(0) // fire times are on the wall clock, which can be set
	for len(s.queue) > 0 && s.firing < maxFiring {
		if wait = s.queue[0].FireAt.Sub(now); wait > 0 {
			return due, min(wait, time.Second)
		}
		e, _ := heap.Pop(&s.queue).(*entry)
		s.firing++
		due = append(due, Due{e.Timer, e.slot != unstored, s.taken, func() { s.done(e) }})
	}
	return due, time.Hour
}

func (s *Scheduler) taken() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.firing--; s.firing == maxFiring-1 {
		nudge(s.rearm)
	}
}

func (s *Scheduler) done(e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(e)
}
