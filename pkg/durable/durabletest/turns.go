package durabletest

import (
	"errors"
	"slices"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// mail puts a message in the inbox.
func (h *Hub) mail(m *mail.Message) *instance.Letter {
	h.inbox++
	l := &instance.Letter{Message: m, Inbox: h.inbox, At: h.now}
	h.post(m.Instance, l)
	return l
}

func (h *Hub) post(id string, l *instance.Letter) {
	i := h.instances[id]
	if i == nil {
		i = &Instance{ID: id, hub: h, core: h.owner.Instance(id)}
		h.instances[id] = i
	}
	if l.Inbox != 0 && i.phase == "" {
		i.waiting = append(i.waiting, l)
		l.Done = func(bool) {
			i.waiting = slices.DeleteFunc(i.waiting, func(other *instance.Letter) bool { return other == l })
		}
	}
	if i.mailbox = append(i.mailbox, l); len(i.mailbox) == 1 {
		h.work = append(h.work, i.serve)
	}
}

func (i *Instance) collect() (letters []*instance.Letter) {
	letters, i.mailbox = i.mailbox, nil
	return letters
}

// serve takes the instance's turns for as long as it has letters.
func (i *Instance) serve() {
	h := i.hub
	h.t.Helper()
	for letters := i.collect(); len(letters) > 0 || i.core.Troubled() || i.core.Continuing(); {
		if h.turns++; h.turns > h.MaxTurns {
			h.fatalf("%s is still going after %d turns and %v of skipped time. If it is meant to be eternal, move the clock "+
				"with Advance and read its Status; if it is only long, raise Config.MaxTurns.", i, h.MaxTurns, h.Elapsed())
		}
		var err error
		letters, err = i.core.Turn(h.ctx, letters)
		if _, stuck := errors.AsType[*instance.Stuck](err); !stuck { // the next turn records that
			h.must(err)
		}
		if i.audit.due() {
			i.compare()
		}
	}
}

// stored notes a turn.
func (i *Instance) stored(turn history.Turn, batch []*events.Event, newRun bool) {
	i.name, i.phase = turn.Name, turn.Phase
	if newRun {
		started, before := batch[0], i.runs
		if started.Lineage == nil || started.Lineage.FirstRun != i.firstRun {
			i.firstRun, i.runs, before = started.Run, 1, 0
			if started.Lineage != nil {
				i.firstRun = started.Lineage.FirstRun
			}
			i.run = i.firstRun
		}
		for ; i.run != started.Run; i.runs++ { // one turn can go through many
			i.run = replay.RunAfter(i.run)
		}
		i.hub.turns += i.runs - before - 1
		i.audit = audit{}
	}
	i.note(turn, batch)
}

// settle does all that can be done without time passing.
func (h *Hub) settle() {
	h.t.Helper()
	h.runUntil(func() bool { return true })
}

// runUntil settles, and then skips from alarm to alarm until done. It reports false if no alarm is left.
func (h *Hub) runUntil(done func() bool) bool {
	h.t.Helper()
	for h.turns = 0; ; {
		for len(h.work) > 0 {
			next := h.work[0]
			h.work = h.work[1:]
			next()
		}
		next := h.alarms.next()
		if next == nil || next.at.After(h.now) {
			if finished := done(); finished || next == nil {
				return finished
			}
			h.now = next.at
		}
		h.alarms.clear(next.key)
		next.ring()
	}
}
