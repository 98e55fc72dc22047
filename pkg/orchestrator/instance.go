package orchestrator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/timers"
)

const (
	firstBackoff = 10 * time.Millisecond
	maxBackoff   = time.Second
	waryFor      = time.Minute
	// longHistory is the length at which a run is reported.
	longHistory = 10_000
)

// instance takes the turns of one instance, one after another: load, decide, store, send, acknowledge.
type instance struct {
	*partition
	id string
	residence

	loaded  bool
	machine *replay.Machine // nil if the instance does not exist
	watch   *replay.Watch
	head    history.Head
	// troubled says that a turn failed partway, so that this owner's own turns cannot be trusted to be sent.
	troubled bool
	guessed  bool // the history was taken to be empty without a read

	starter string // reply token of the client that started the instance in this owner's memory

	recovery
	parking
}

var errStale = errors.New("another owner has written to the history")

func (i *instance) serve() {
	var letters []*letter
	for backoff := firstBackoff; ; {
		letters = append(letters, i.instances.collect(i)...)
		if len(letters) == 0 && !i.troubled && (i.machine == nil || !i.machine.Continuing() || i.reading.Err() != nil) {
			if i.instances.rest(i) {
				return
			}
			continue
		}
		var err error
		if letters, err = i.takeTurn(i.working, letters); err == nil {
			backoff = firstBackoff
			continue
		}
		// The turn was refused, or its outcome is unknown. Only the stream knows how things stand.
		i.forget()
		i.troubled = true
		if errors.Is(err, timers.ErrNotOwner) {
			i.fail(err)
		} else if backoff == maxBackoff {
			i.log.Warn("a turn keeps failing and will be tried again", "instance", i.id, "error", err)
		}
		if !pause(i.reading, backoff) {
			i.finishAll(letters, false) // it stays marked as served, so that nothing overtakes them
			return
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// takeTurn deals with as many of the letters as one turn can, and returns the rest.
func (i *instance) takeTurn(ctx context.Context, letters []*letter) ([]*letter, error) {
	confirmed := false // the head is known to be the leader's
	if !i.loaded && i.isNew(letters) {
		i.guessed = true
	} else if !i.loaded {
		if err := i.load(ctx); errors.Is(err, history.ErrUnreadable) {
			return i.refuseAll(ctx, letters, err)
		} else if err != nil {
			return letters, err
		}
		if i.machine != nil && len(letters) > 0 && letters[0].inbox > i.head.Inbox && letters[0].Type == events.ExecutionStarted {
			i.waryUntil.Store(time.Now().Add(waryFor).UnixNano())
		}
		if i.isBlocked() && i.head.Epoch != i.scheduler.Epoch() {
			letters = append(letters, &letter{kind: wakeLetter})
		}
		late := i.instances.collect(i) // they may be about a turn that was stored after the head was read
		confirmed, letters = len(late) == 0, append(letters, late...)
	}
	i.loaded = true
	letters = i.unpark(letters)
	t, err := i.decide(letters)
	if err != nil {
		return letters, err
	}
	i.machine = t.machine

	// A turn's guard is the only fence, so a decision that no turn follows from must check the head itself.
	if !confirmed && (len(t.refused) > 0 || !t.changed() && t.needsFence) {
		if err := i.confirmHead(ctx); err != nil {
			return letters, err
		}
	}
	if err := i.refuse(ctx, t.refused); err != nil {
		return letters, err
	}
	if t.changed() || t.closes || i.troubled {
		if err := i.commit(ctx, t); err != nil {
			return letters, err
		}
	}
	i.head.Inbox = t.mark
	if t.woken && i.pin == unpinned {
		i.pin = perhapsPinned
	}
	if err := i.ensureRecovery(ctx, t); err != nil {
		return letters, err
	}
	i.troubled = false
	i.park(t.parked)
	for _, l := range t.accepted {
		mail.Accept(i.hub, l.Message)
	}
	for _, l := range t.consumed {
		i.acknowledge(l)
	}
	return t.rest, nil
}

// isNew reports whether to take the history to be empty without reading it. If that is wrong, the guard says
// so, but at the price of a refused batch: so chosen ids are read for a while after one turned out to exist.
func (i *instance) isNew(letters []*letter) bool {
	if i.troubled || len(letters) == 0 || letters[0].inbox == 0 || letters[0].inbox <= i.backlog || letters[0].Type != events.ExecutionStarted {
		return false
	}
	first := letters[0]
	return first.Generated || !first.Reuse && first.Data.Parent == nil && time.Now().UnixNano() > i.waryUntil.Load()
}

func (i *instance) load(ctx context.Context) error {
	run, err := history.Load(ctx, i.hub, i.id)
	if run == nil {
		return err
	}
	if i.guessed { // code that got stuck then was not this instance's
		i.stuck.Delete(i.id)
		i.guessed = false
	}
	i.head = run.Head
	i.machine = replay.Resume(i.replayOptions(), run.State, run.Events)
	// This owner sends a turn's effects before it lets go of the instance. Any other may have crashed.
	if run.Epoch == i.scheduler.Epoch() && !i.troubled {
		run.Sent = run.State.Length
	}
	i.machine.MarkSent(run.Sent)
	if i.pin == unpinned && (i.hasVolatileWork() || i.isBlocked()) {
		i.pin = perhapsPinned
	}
	return nil
}

func (i *instance) replayOptions() replay.Options {
	if i.watch == nil {
		i.watch = new(replay.Watch)
	}
	return replay.Options{Catalog: i.registry, MaxEvents: i.MaxEvents, Watch: i.watch}
}

func (i *instance) confirmHead(ctx context.Context) error {
	last, err := i.hub.History.LastSeq(ctx, i.hub.OfInstance(hub.History, i.id))
	if err == nil && last != i.head.Seq {
		return errStale
	}
	return err
}

// commit makes history the outbox: what earlier turns may have left unsent goes first, then the turn is
// stored, then its own effects are sent.
func (i *instance) commit(ctx context.Context, t *turn) error {
	if t.machine == nil {
		return nil
	}
	sent, effects := t.storedLength, t.machine.TakeEffects()
	if t.newRun {
		sent = 0
	}
	fresh := slices.IndexFunc(effects, func(e replay.Effect) bool { return e.Cause > sent })
	if fresh < 0 {
		fresh = len(effects)
	}
	if t.replaced != nil {
		if err := i.send(ctx, t.replaced, t.replaced.TakeEffects(), true); err != nil {
			return err
		}
	}
	if err := i.send(ctx, t.machine.State, effects[:fresh], true); err != nil || !t.changed() {
		return err
	}
	for _, l := range t.accepted {
		if l.admitted = true; l.Type == events.ExecutionStarted && l.Run == t.machine.FirstRun() {
			i.starter = l.Reply
		}
	}
	if t.newRun {
		if err := i.notices.Rescue(ctx, i.id, &i.head); err != nil {
			return err
		}
	}
	state := t.machine.State
	head, err := history.Append(ctx, i.hub, i.head, history.Turn{
		Name: state.Started.Name, Phase: state.Phase(), Sent: sent, Epoch: i.scheduler.Epoch(), Inbox: t.mark, EventQueues: state.Events,
	}, t.machine.TakeEvents(), t.newRun)
	if err != nil {
		return err
	}
	i.head, i.guessed = head, false
	if blocked := state.Blocked; blocked != nil && blocked.Position > sent {
		i.log.Error("an instance is blocked", "instance", i.id, "orchestration", state.Started.Name, "reason", blocked.Block.String())
	}
	if sent < longHistory && state.Length >= longHistory {
		i.log.Warn("a history is long; consider continue-as-new", "instance", i.id, "events", state.Length)
	}
	return i.send(ctx, state, effects[fresh:], false)
}

// holdsLetters reports whether the instance keeps letters between turns, and so must stay in memory.
func (i *instance) holdsLetters() bool { return len(i.held) > 0 || len(i.early) > 0 || i.expiryAsked }

func (i *instance) worthKeeping() bool {
	switch {
	case i.machine == nil:
		return false
	case i.machine.Ended != nil:
		return i.machine.LeftWorkOpen() // it is about to hear from that work
	default:
		return len(i.machine.Events.Unread) > 0 || !i.machine.AsleepPast(time.Now().Add(maxIdleTime))
	}
}

// forget drops what is in memory, so that the next turn loads the instance again.
func (i *instance) forget() {
	if i.machine != nil {
		i.machine.Close()
	}
	i.loaded, i.machine, i.watch, i.head = false, nil, nil, history.Head{}
}
