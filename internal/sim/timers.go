package sim

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

const slotLength = 4 * time.Second

var errNotOwner = errors.New("another scheduler has taken the partition's timers")

// bucket is what the timers' KV bucket holds for one partition.
type bucket struct {
	owner   *partition
	records []*alarm
	pins    map[string]bool
}

// alarm is a timer, as a record or in memory.
type alarm struct {
	id, instance string
	fireAt       time.Time
	slot         time.Time // zero if it has no record
	revision     uint64
	fired        bool
}

// scheduler does what package timers does, but loads all records at once.
type scheduler struct {
	bucket *bucket
	epoch  uint64
	armed  map[string]*alarm // until they are done
	due    []*alarm
	firing bool
}

func (p *partition) takeTimers() error {
	return p.writeOne(timerStream, func() error {
		if old := p.bucket.owner; old != nil {
			old.later(p.UpTo(slotLength), old.stop)
		}
		p.revision++
		p.epoch, p.bucket.owner = p.revision, p
		return nil
	})
}

func (p *partition) asOwner(write func()) error {
	if p.bucket.owner != p {
		return errNotOwner
	}
	write()
	return nil
}

func (p *partition) loadTimers() {
	var records []*alarm
	if p.read(func() { records = slices.Clone(p.bucket.records) }) != nil {
		p.stop()
	}
	for _, record := range records {
		p.arm(*record)
	}
}

// timerBatches deals with the brief timers, and returns the writes that the others need.
func (p *partition) timerBatches(set, cleared []*events.Event) (_, _ batch) {
	var puts, deletes []alarm
	for _, e := range set {
		a := alarm{id: replay.RecordID(e), instance: e.Instance, fireAt: e.FireAt}
		if replay.IsVolatile(e) {
			p.arm(a)
			continue
		}
		a.slot = slices.MaxFunc([]time.Time{e.FireAt, p.Now()}, time.Time.Compare).Truncate(slotLength)
		puts = append(puts, a)
	}
	for _, e := range cleared {
		a := alarm{id: replay.RecordID(e), slot: e.FireAt.Truncate(slotLength)}
		if armed := p.armed[a.id]; armed != nil && !armed.fired {
			a.slot = armed.slot
			delete(p.armed, a.id)
		}
		if !replay.IsVolatile(e) {
			deletes = append(deletes, a)
		}
	}
	return batch{timerStream, len(puts), func(k int) error { return p.asOwner(func() { p.putRecord(puts[k]) }) }},
		batch{timerStream, len(deletes), func(k int) error { p.deleteRecord(deletes[k], p.revision); return nil }}
}

func (p *partition) putRecord(a alarm) {
	p.deleteRecord(a, p.revision)
	p.revision++
	a.revision = p.revision
	p.bucket.records = append(p.bucket.records, &a)
	p.later(0, func() { p.arm(a) })
}

func (p *partition) deleteRecord(a alarm, through uint64) {
	p.bucket.records = slices.DeleteFunc(p.bucket.records, func(r *alarm) bool {
		return r.id == a.id && r.slot.Equal(a.slot) && r.revision <= through
	})
}

func (p *partition) arm(a alarm) {
	if p.armed[a.id] != nil {
		return
	}
	p.armed[a.id] = &a
	p.later(a.fireAt.Sub(p.Now()), func() {
		if p.armed[a.id] != &a || p.stopped {
			return
		}
		if a.fired, p.due = true, append(p.due, &a); !p.firing {
			p.firing = true
			p.spawn(p.fire)
		}
	})
}

func (p *partition) fire() {
	for len(p.due) > 0 {
		due := p.due
		if p.due = nil; !p.catchUp() {
			p.stop()
			return
		}
		slices.SortStableFunc(due, func(a, b *alarm) int { return a.fireAt.Compare(b.fireAt) })
		for _, a := range due {
			p.post(a.instance, instance.FromTimer(a.instance, a.id, a.fireAt, !a.slot.IsZero(), func() {
				if delete(p.armed, a.id); !a.slot.IsZero() {
					p.later(p.UpTo(2*slotLength), func() { p.deleteRecord(*a, a.revision) })
				}
			}))
		}
	}
	p.firing = false
}

func (p *partition) Pin(_ context.Context, id string) error {
	p.logf("%s: pins %s", p.label, id)
	return p.writeOne(timerStream, func() error { return p.asOwner(func() { p.bucket.pins[id] = true }) })
}

func (p *partition) Unpin(_ context.Context, id string) error {
	p.logf("%s: unpins %s", p.label, id)
	return p.writeOne(timerStream, func() error { return p.asOwner(func() { delete(p.bucket.pins, id) }) })
}

func (p *partition) wakePinned(kind instance.Kind) {
	var ids []string
	if p.read(func() { ids = slices.Sorted(maps.Keys(p.bucket.pins)) }) != nil {
		p.stop()
	}
	for _, id := range ids {
		p.post(id, &instance.Letter{Kind: kind})
	}
}
