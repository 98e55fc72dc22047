package index

import (
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// row is one instance. A query looks at every row, so it is small, and most conditions need no pointer followed.
type row struct {
	id               string
	created, updated int64  // Unix nanoseconds
	first, seq       uint64 // of its run's first and last turns
	tagBits          uint64 // a Bloom filter of its tags
	more             *details
	name             uint32 // in table.names
	phase            uint8  // in phases
}

// details is what most instances lack. It is replaced, never changed.
type details struct {
	parent string
	tags   tagList
	err    string
	cause  string // err without its ids and numbers
}

var (
	phases    = events.Phases()
	noDetails = &details{}
)

func phaseIndex(phase events.Phase) (index uint8, known bool) {
	i := slices.Index(phases, phase)
	return uint8(i), i >= 0
}

// cutOff reports whether the instance went with the part of the history before front. One that has finished
// goes with its first turn.
func (r *row) cutOff(front uint64) bool {
	return r.seq < front || r.first < front && phases[r.phase].Final()
}

func (r *row) setDetails(d details) {
	if r.more = noDetails; d != *noDetails {
		r.more = &d
	}
}

func (r *row) setOrigin(created time.Time, parent string, tags map[string]string) {
	list, bits := listTags(tags)
	r.created, r.tagBits = created.UnixNano(), bits
	r.setDetails(details{parent: parent, tags: list})
}

func (r *row) setError(err string) {
	if err != r.more.err {
		r.setDetails(details{parent: r.more.parent, tags: r.more.tags, err: err, cause: causeOf(err)})
	}
}

// table is the instances that have a history, roughly in the order of their creation.
type table struct {
	rows      []row
	slots     map[string]int32 // in rows, by id
	names     []string
	nameSlots map[string]uint32
}

func newTable() *table { return &table{slots: map[string]int32{}, nameSlots: map[string]uint32{}} }

func (t *table) intern(name string) uint32 {
	slot, known := t.nameSlots[name]
	if !known {
		slot = uint32(len(t.names))
		t.names, t.nameSlots[name] = append(t.names, name), slot
	}
	return slot
}

// find returns an id's row, which is good until a row is added or removed, or nil.
func (t *table) find(id string) *row {
	if slot, known := t.slots[id]; known {
		return &t.rows[slot]
	}
	return nil
}

func (t *table) add(id string) *row {
	id = strings.Clone(id) // it is part of a longer subject
	t.slots[id], t.rows = int32(len(t.rows)), append(t.rows, row{id: id, more: noDetails})
	return &t.rows[len(t.rows)-1]
}

func (t *table) remove(id string) {
	slot, known := t.slots[id]
	if !known {
		return
	}
	last := len(t.rows) - 1
	t.rows[slot], t.slots[t.rows[last].id] = t.rows[last], slot
	t.rows[last], t.rows = row{}, t.rows[:last]
	delete(t.slots, id)
}

// removeAll removes the rows that are gone, and counts them.
func (t *table) removeAll(gone func(*row) bool) (count int) {
	for i := len(t.rows) - 1; i >= 0; i-- {
		if gone(&t.rows[i]) {
			t.remove(t.rows[i].id)
			count++
		}
	}
	return count
}

func (t *table) summary(r *row) Summary {
	return Summary{
		ID: r.id, Name: t.names[r.name], Phase: phases[r.phase], Tags: r.more.tags.decode(), Parent: r.more.parent,
		CreatedAt: time.Unix(0, r.created).UTC(), UpdatedAt: time.Unix(0, r.updated).UTC(), Error: r.more.err,
	}
}
