package instance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

const waryFor = time.Minute

// Instance takes the turns of one instance, one after another.
type Instance struct {
	*Owner
	id string

	loaded  bool
	machine *replay.Machine // nil if the instance does not exist
	watch   *replay.Watch
	head    history.Head
	// troubled says that a turn failed partway, so that this owner's own turns cannot be trusted to be sent.
	troubled bool
	owes     bool // see history.Turn.Owes
	// inputSticks says that a turn got stuck with no code running but the check of a start's input.
	inputSticks bool
	guessed     bool // the history was taken to be empty without a read

	starter string // reply token of the client that started the instance in this owner's memory
	span    string // traceparent of the turn in progress, once it is stored

	recovery
	parking
}

var errStale = errors.New("another owner has written to the history")

// Turn deals with as many of the letters as one turn can, and returns the rest. After an error, call it
// again with what it returned.
func (i *Instance) Turn(ctx context.Context, letters []*Letter) (rest []*Letter, err error) {
	if rest, err = i.takeTurn(ctx, letters); err != nil {
		// The turn was refused, or its outcome is unknown. Only the stream knows how things stand.
		i.Forget()
		i.troubled = true
	}
	return rest, err
}

// Troubled reports whether the last turn failed, which calls for another even with no letter.
func (i *Instance) Troubled() bool { return i.troubled }

// Continuing reports whether the run has ended with a continue-as-new whose next run is not stored yet.
func (i *Instance) Continuing() bool { return i.machine != nil && i.machine.Continuing() }

func (i *Instance) takeTurn(ctx context.Context, letters []*Letter) ([]*Letter, error) {
	began := i.Host.Now()
	letters, confirmed, err := i.prepare(ctx, i.unpark(letters))
	if errors.Is(err, history.ErrUnreadable) {
		return i.refuseAll(ctx, letters, err)
	} else if err != nil {
		return letters, err
	}
	ready := len(letters)
	if slices.ContainsFunc(letters, (*Letter).NeedsParcel) {
		var release func()
		if ready, release, err = i.Host.Fetch(ctx, letters); err != nil {
			return letters, err
		}
		defer release()
	}
	t, err := i.decide(ctx, letters[:ready])
	if err != nil {
		return letters, err
	}
	// A turn's guard is the only fence, so a decision that no turn follows from must check the head itself.
	if !confirmed && (len(t.refused) > 0 || !t.changed() && t.needsFence) {
		if err := i.confirmHead(ctx); err != nil {
			return letters, err
		}
	}
	t.began, i.span = began, ""
	if err := i.carryOut(ctx, t); err != nil {
		return letters, err
	}
	i.troubled = false
	i.park(t.parked)
	for _, decision := range t.accepted {
		i.Host.Accept(decision)
	}
	for _, l := range t.consumed {
		i.acknowledge(l)
	}
	if t.asked != nil {
		if err := i.answerQuery(ctx, t.asked); err != nil {
			return append([]*Letter{t.asked}, letters[ready-len(t.rest):]...), err
		}
	}
	if t.reload {
		i.Forget()
	}
	return letters[ready-len(t.rest):], nil
}

// carryOut makes every write that a turn calls for, before any of its letters is acknowledged.
func (i *Instance) carryOut(ctx context.Context, t *turn) error {
	if err := i.settleRefusals(ctx, t); err != nil {
		return err
	}
	if t.changed() || t.closes || i.troubled {
		if err := i.commit(ctx, t); err != nil {
			return err
		}
	}
	if i.head.Inbox = t.mark; t.purge != nil {
		if err := i.purge(ctx, t.purge); err != nil {
			return err
		}
	}
	if len(t.replies) > 0 {
		if err := i.Host.Send(ctx, &Shipment{Mail: t.replies}); err != nil {
			return err
		}
	}
	if t.woken && i.pin == unpinned {
		i.pin = perhapsPinned
	}
	return i.ensureRecovery(ctx, t)
}

// prepare loads the instance if need be. confirmed says that the head is known to be the leader's.
func (i *Instance) prepare(ctx context.Context, letters []*Letter) (_ []*Letter, confirmed bool, _ error) {
	if slices.ContainsFunc(letters, func(l *Letter) bool { return l.Kind == Restart }) {
		i.Forget()
	}
	switch {
	case i.loaded:
		return letters, false, nil
	case i.isNew(letters):
		i.loaded, i.guessed = true, true
		return letters, false, nil
	}
	if err := i.load(ctx); err != nil {
		return letters, false, err
	}
	if i.head.Seq != 0 && len(letters) > 0 && letters[0].Inbox > i.head.Inbox && letters[0].Type == events.ExecutionStarted {
		i.waryUntil.Store(i.Host.Now().Add(waryFor).UnixNano())
	}
	for _, l := range letters {
		// If another owner has written, the turn that this one tried may be lost, and the letter decided otherwise.
		if l.verdict != nil && i.head.Epoch != i.Epoch && (!i.head.Purged || l.Type != mail.PurgeRequested) {
			l.verdict = nil
		}
	}
	if i.head.Epoch != i.Epoch && (i.isBlocked() || i.hasVolatileWork()) {
		if i.isBlocked() {
			letters = append(letters, &Letter{Kind: Wake})
		}
		if err := i.adopt(ctx); err != nil {
			return letters, false, err
		}
	}
	late := i.Host.Collect(i.id) // they may be about a turn that was stored after the head was read
	i.loaded = true
	return append(letters, late...), len(late) == 0, nil
}

// isNew reports whether to take the history to be empty without reading it. If that is wrong, the guard says
// so, but at the price of a refused batch: so chosen ids are read for a while after one turned out to exist.
func (i *Instance) isNew(letters []*Letter) bool {
	if i.troubled || len(letters) == 0 || letters[0].Inbox == 0 || letters[0].Inbox <= i.Backlog || letters[0].Type != events.ExecutionStarted {
		return false
	}
	first := letters[0]
	return first.Generated || first.Reuse == nil && first.Event == "" && first.Data.Parent == nil && i.Host.Now().UnixNano() > i.waryUntil.Load()
}

func (i *Instance) load(ctx context.Context) error {
	run, err := i.Host.LoadAny(ctx, i.id)
	if run == nil {
		return err
	}
	if i.pin == pinned && run.Epoch != i.Epoch { // that owner may have removed it
		i.pin = perhapsPinned
	}
	if i.head = run.Head; run.Purged {
		return nil
	}
	if i.guessed { // code that got stuck then was not this instance's
		i.stuck.Delete(i.id)
		i.guessed = false
	}
	i.machine = replay.Resume(i.replayOptions(), run.State, run.Events)
	// This owner sends a turn's effects before it lets go of the instance. Any other may have crashed.
	if run.Epoch == i.Epoch && !i.troubled {
		run.Sent = run.State.Length
	}
	i.machine.MarkSent(run.Sent)
	if i.pin == unpinned && (i.hasVolatileWork() || i.isWatched()) {
		i.pin = perhapsPinned
	}
	return nil
}

func (i *Instance) replayOptions() replay.Options {
	if i.watch == nil {
		i.watch = new(replay.Watch)
	}
	options := replay.Options{Catalog: i.Registry, MaxEvents: i.MaxEvents, Watch: i.watch}
	if events.IsReserved(i.id) {
		options.MaxEvents = 0 // the engine's own orchestrations keep well within the default
	}
	return options
}

func (i *Instance) confirmHead(ctx context.Context) error {
	last, err := i.Host.LastSeq(ctx, i.id)
	if err == nil && last != i.head.Seq {
		return errStale
	}
	return err
}

// HoldsLetters reports whether the instance keeps letters between turns, and so must stay in memory.
func (i *Instance) HoldsLetters() bool { return len(i.held) > 0 || len(i.early) > 0 || i.expiryAsked }

// WorthKeeping reports whether the instance is likely to have a letter by a time.
func (i *Instance) WorthKeeping(by time.Time) bool {
	switch {
	case i.machine == nil:
		return false
	case i.machine.Ended != nil:
		return i.machine.LeftWorkOpen() // it is about to hear from that work
	default:
		return len(i.machine.Events.Unread) > 0 || !i.machine.AsleepPast(by)
	}
}

// Footprint estimates the bytes that an instance that is WorthKeeping holds.
func (i *Instance) Footprint() int { return i.machine.Footprint() }

// Forget drops what is in memory, so that the next turn loads the instance again.
func (i *Instance) Forget() {
	if i.machine != nil {
		i.machine.Close()
	}
	i.loaded, i.machine, i.watch, i.head = false, nil, nil, history.Head{}
}

// Close forgets the instance, and gives back the letters that it holds.
func (i *Instance) Close() {
	i.releaseHeld(false)
	i.Forget()
}
