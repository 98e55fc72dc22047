package gate

import (
	"container/heap"
	"slices"
	"strings"
	"time"
)

const (
	// maxQueueBytes keeps what a gate carries from run to run below the limit of a payload, also through a codec.
	maxQueueBytes = 32 << 20
	ticketBytes   = 72 // of JSON, besides its ids
	admittedBytes = 48
)

// queue is the tasks that wait. A ticket that has left stays in order and deadlines until it reaches their front.
type queue struct {
	waiting   map[string]*Ticket // by task
	order     []*Ticket
	deadlines deadlines
	bytes     int
}

func (t *Ticket) size() int {
	size := len(t.Instance) + len(t.Task) + ticketBytes
	for _, r := range t.Instance {
		if r < ' ' || strings.ContainsRune("\"\\<>&\u2028\u2029", r) {
			size += len("u0000") // JSON may escape it
		}
	}
	return size
}

func (q *queue) hasLeft(t *Ticket) bool { return q.waiting[t.Task] != t }

func (q *queue) push(t Ticket) {
	q.waiting[t.Task], q.order, q.bytes = &t, append(q.order, &t), q.bytes+t.size()
	if !t.By.IsZero() {
		heap.Push(&q.deadlines, &t)
	}
}

func (q *queue) remove(task string) {
	if t := q.waiting[task]; t != nil {
		q.bytes -= t.size()
		delete(q.waiting, task)
	}
}

// pop takes the ticket that has waited longest. There must be one.
func (q *queue) pop() Ticket {
	for q.hasLeft(q.order[0]) {
		q.order = q.order[1:]
	}
	first := q.order[0]
	q.remove(first.Task)
	return *first
}

// urgent returns the ticket with the earliest deadline, or nil.
func (q *queue) urgent() *Ticket {
	for len(q.deadlines) > 0 {
		if !q.hasLeft(q.deadlines[0]) {
			return q.deadlines[0]
		}
		heap.Pop(&q.deadlines)
	}
	return nil
}

func (q *queue) tickets() (tickets []Ticket) {
	q.order = slices.DeleteFunc(q.order, q.hasLeft)
	for _, t := range q.order {
		tickets = append(tickets, *t)
	}
	return tickets
}

type deadlines []*Ticket

func (d deadlines) Len() int           { return len(d) }
func (d deadlines) Less(a, b int) bool { return d[a].By.Before(d[b].By) }
func (d deadlines) Swap(a, b int)      { d[a], d[b] = d[b], d[a] }
func (d *deadlines) Push(t any)        { *d = append(*d, t.(*Ticket)) } //nolint:forcetypeassert // only push calls it

func (d *deadlines) Pop() any {
	*d = (*d)[:len(*d)-1]
	return nil // urgent has no use for it
}

// sooner returns the earlier of two times, where zero means never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
