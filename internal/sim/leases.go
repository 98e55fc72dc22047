package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/floor"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
)

const (
	reconcileEvery = 500 * time.Millisecond
	pingTimeout    = 2500 * time.Millisecond
)

// lease is a partition or the router: its subject, its saved cursor, and who believes that they hold it.
type lease struct {
	messages []stored // the sequence of each is its index plus one
	saved    hub.Progress
	holder   *duty
	duties   []*duty
}

type stored struct {
	mail.Message
	at time.Time
}

// duty is one spell of holding a lease.
type duty struct {
	*process
	lease    *lease
	label    string
	floor    *floor.Floor
	follow   func() // reads the messages that are new; nil until the duty has begun
	onStop   func()
	busy     int // fibers that it waits for when it stops
	stopped  bool
	finished bool
	reading  bool
	saving   bool
}

func (w *world) router() *lease { return w.leases[len(w.leases)-1] }

func (w *world) partitionOf(id string) int { return hub.PartitionOf(id, len(w.leases)-1) }

func (w *world) toInbox(m *mail.Message) { w.put(w.leases[w.partitionOf(m.Instance)], *m) }

func (w *world) toIntake(m mail.Message) {
	m.Intake, m.Stored = uint64(len(w.router().messages)+1), w.now()
	w.put(w.router(), m)
}

func (w *world) put(l *lease, m mail.Message) {
	l.messages = append(l.messages, stored{m, w.now()})
	if w.trace != nil {
		where := "inbox"
		if l == w.router() {
			where = "intake"
		}
		w.logf("%s %d: %s", where, len(l.messages), describe(&m))
	}
	w.judge.Mailed(&m)
	for _, d := range l.duties {
		d.nudge()
	}
}

// reconcile moves the leases whose holders have crashed, frozen or let go.
func (w *world) reconcile() {
	for number, l := range w.leases {
		if d := l.holder; d == nil || d.dead || d.frozen() || d.finished {
			w.assign(number)
		}
	}
}

// assign begins a duty from the saved cursor. Whoever held the lease finds out a while later. A process
// never has two duties for one lease.
func (w *world) assign(number int) {
	p, l := w.pick(true), w.leases[number]
	if p == nil || slices.ContainsFunc(l.duties, func(d *duty) bool { return d.process == p && !d.finished }) {
		if !w.vacant {
			w.vacant = true
			w.after(reconcileEvery, func() { w.vacant = false; w.reconcile() })
		}
		return
	}
	if old := l.holder; old != nil && !old.finished {
		if w.table.Deposed = w.now(); !old.dead {
			for _, id := range w.ids { // it may be the one to answer
				w.after(w.UpTo(pingTimeout), func() { w.query(id) })
			}
		}
		old.later(0, func() { old.later(w.UpTo(reconcileEvery+pingTimeout), old.stop) })
	}
	d := &duty{process: p, lease: l, floor: floor.New(l.saved), label: fmt.Sprintf("%s/%d", p.name, number)}
	l.holder, l.duties = d, append(l.duties, d)
	w.logf("%s begins from %+v", d.label, l.saved)
	if l == w.router() {
		d.follow = d.route
		d.nudge()
	} else {
		p.spawn(newPartition(d, number).begin)
	}
}

func (d *duty) stop() {
	if !d.stopped {
		d.logf("%s stops", d.label)
		d.stopped = true
		d.spawn(d.finish)
	}
}

func (d *duty) finish() {
	if d.poll(func() bool { return d.busy == 0 }); d.onStop != nil {
		d.onStop()
	}
	d.save()
	d.finished = true
	d.reconcile()
}

// nudge tells the duty that its subject has a new message.
func (d *duty) nudge() {
	if d.follow == nil || d.reading || d.stopped || d.dead {
		return
	}
	d.reading = true
	d.later(d.latency(), func() {
		d.start(func() {
			for !d.stopped && d.floor.Read().Cursor < uint64(len(d.lease.messages)) {
				d.follow()
			}
			d.reading = false
		})
	})
}

func (d *duty) saveSoon() {
	if !d.saving {
		d.saving = true
		d.later(d.UpTo(reconcileEvery), d.save)
	}
}

func (d *duty) save() {
	if d.saving = false; d.floor.Value().Cursor > d.lease.saved.Cursor {
		d.lease.saved = d.floor.Value()
	}
}

// route moves what is new in the intake to the inbox. After an error it sends the same messages again.
func (d *duty) route() {
	end := len(d.lease.messages)
	fresh := d.lease.messages[d.floor.Read().Cursor:end]
	if d.write(batch{inboxStream, len(fresh), func(k int) error { d.toInbox(&fresh[k].Message); return nil }}) == nil {
		d.floor.Skip(uint64(end))
		d.routed = max(d.routed, end)
		d.saveSoon()
	}
}
