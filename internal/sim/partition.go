package sim

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/floor"
	"github.com/durajet/durajet/internal/instance"
)

// partition is one spell of ownership, as package orchestrator has it, and the instance.Host of its instances.
type partition struct {
	*duty
	scheduler
	number    int
	owner     *instance.Owner
	residents map[string]*resident
}

type resident struct {
	*instance.Instance
	id      string
	mailbox []*instance.Letter
	served  bool
}

func newPartition(d *duty, number int) *partition {
	p := &partition{duty: d, number: number, residents: map[string]*resident{}}
	p.bucket, p.armed, d.onStop = d.buckets[number], map[string]*alarm{}, p.close
	return p
}

func (p *partition) begin() {
	if p.takeTimers() != nil {
		p.stop()
		return
	}
	p.owner = &instance.Owner{Process: p.engine, Host: p, Epoch: p.epoch, Since: p.Now()}
	p.partitions = append(p.partitions, p)
	p.spawn(p.loadTimers)
	p.spawn(func() { p.wakePinned(instance.Wake) })
	if p.read(func() { p.owner.Backlog = uint64(len(p.lease.messages)) }) != nil {
		p.stop()
	}
	p.follow = p.readInbox
	p.nudge()
}

func (p *partition) readInbox() {
	seq := p.floor.Read().Cursor + 1
	m := p.lease.messages[seq-1]
	_ = p.floor.Pass(seq, m.Intake, func(t *floor.Ticket) error { // posting cannot fail here
		p.post(m.Instance, instance.FromInbox(&m.Message, seq, m.at, func() {
			p.floor.Finish(t)
			p.saveSoon()
		}))
		return nil
	})
	if p.saveSoon(); p.OneIn(3) {
		p.sleep(p.latency())
	}
}

// catchUp reports true once all that is stored for the partition now has been posted.
func (p *partition) catchUp() bool {
	var last int
	err := p.read(func() { last = len(p.router().messages) })
	if p.poll(func() bool { return p.routed >= last || p.stopped }); err == nil {
		err = p.read(func() { last = len(p.lease.messages) })
	}
	p.poll(func() bool { return err != nil || p.floor.Read().Cursor >= uint64(last) || p.stopped })
	return err == nil && !p.stopped
}

func (p *partition) post(id string, l *instance.Letter) {
	if p.stopped {
		instance.Finish(false, l)
		return
	}
	i := p.residents[id]
	if i == nil {
		i = &resident{Instance: p.owner.Instance(id), id: id}
		p.residents[id] = i
	}
	if i.mailbox = append(i.mailbox, l); !i.served {
		i.served = true
		p.busy++
		p.spawn(func() {
			p.serve(i)
			p.busy--
		})
	}
}

func (p *partition) Collect(id string) (letters []*instance.Letter) {
	i := p.residents[id]
	letters, i.mailbox = i.mailbox, nil
	return letters
}

func (p *partition) serve(i *resident) {
	var letters []*instance.Letter
	for backoff := 10 * time.Millisecond; ; {
		letters = append(letters, p.Collect(i.id)...)
		if len(letters) == 0 && !i.Troubled() && (!i.Continuing() || p.stopped) {
			p.rest(i)
			return
		}
		if p.trace != nil {
			p.logf("%s: %s takes %s", p.label, i.id, describeLetters(letters))
		}
		var err error
		if letters, err = i.Turn(context.Background(), letters); err == nil {
			p.sleep(0)
			continue
		}
		if p.logf("%s: %s: %v", p.label, i.id, err); errors.Is(err, errNotOwner) || errors.Is(err, instance.ErrHandedOver) {
			p.stop()
		}
		if p.sleep(backoff); p.stopped {
			instance.Finish(false, letters...)
			return
		}
		backoff = min(2*backoff, time.Second)
	}
}

func (p *partition) rest(i *resident) {
	if i.served = false; !i.HoldsLetters() && (!i.WorthKeeping(p.Now().Add(30*time.Second)) || p.strikes(eviction)) {
		delete(p.residents, i.id)
		i.Close()
	}
}

func (p *partition) close() {
	for _, id := range slices.Sorted(maps.Keys(p.residents)) {
		instance.Finish(false, p.Collect(id)...)
		p.residents[id].Close()
	}
}

// anyOwner returns one of those that believe they own an instance, as a queue group does, or nil.
func (w *world) anyOwner(id string) *partition {
	var found *partition
	number, count := w.partitionOf(id), 0
	for _, p := range w.partitions {
		if p.number == number && !p.dead && !p.stopped {
			if count++; w.OneIn(count) {
				found = p
			}
		}
	}
	return found
}
