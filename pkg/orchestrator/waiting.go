package orchestrator

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nuid"

	"github.com/durajet/durajet/pkg/timers"
)

const (
	// holdFor is how long a cause stays unacknowledged before a recovery timer takes its place.
	holdFor      = time.Second
	recoverAfter = 2 * time.Second
	// parkFor is how long an event waits for its instance to start.
	parkFor = 5 * time.Second
	// maxParkedBytes bounds the parked events of a partition; each counts parkedOverhead extra.
	maxParkedBytes = 16 << 20
	parkedOverhead = 1 << 10
)

// waiting is the letters that an instance keeps unacknowledged between turns.
//
// A local activity, or the second half of a continue-as-new, has no message of its own to bring the instance
// back after a crash. So while there is such volatile work, either a cause is held or a recovery timer is stored.
type waiting struct {
	held      *letter
	holdTimer *time.Timer

	early       []*letter // events for an instance that has not started
	expiryAsked bool
}

func (w *waiting) holdsLetters() bool { return w.held != nil || len(w.early) > 0 || w.expiryAsked }

func (i *instance) hasVolatileWork() bool {
	return i.machine != nil && (i.machine.HasLocalTasks() || i.machine.Continuing())
}

// acknowledge finishes a letter whose turn is stored and sent, unless it is needed as the held cause.
func (i *instance) acknowledge(l *letter) {
	if l.claim != nil && i.answer(l.claim) {
		return
	}
	if !l.cause || i.held != nil || !i.hasVolatileWork() {
		i.finish(l, true)
		return
	}
	i.leaveWindow(l)
	i.held = l
	i.holdTimer = time.AfterFunc(holdFor, func() { i.instances.post(i.id, &letter{kind: holdLetter}) })
}

// coverVolatileWork lets go of the held cause once the volatile work is over, or a recovery timer is stored.
func (i *instance) coverVolatileWork(ctx context.Context, holdIsUp bool) error {
	if i.held != nil && i.hasVolatileWork() {
		if !holdIsUp {
			return nil
		}
		recovery := timers.Timer{ID: "recover-" + nuid.Next(), Instance: i.id, FireAt: time.Now().Add(recoverAfter)}
		if err := i.scheduler.Set(ctx, recovery); err != nil {
			return err
		}
	}
	i.releaseHeld()
	return nil
}

func (i *instance) releaseHeld() {
	if i.held != nil {
		i.holdTimer.Stop()
		i.finish(i.held, true)
		i.held = nil
	}
}

func parkedBytes(l *letter) int64 { return int64(len(l.Data.Input)) + parkedOverhead }

// park keeps events until their instance starts or their time is up. They leave the window, so that a
// flood of them holds up no other instance.
func (i *instance) park(letters []*letter) {
	for _, l := range letters {
		i.leaveWindow(l)
		if l.parkedAt.IsZero() {
			l.parkedAt = time.Now()
		}
		i.parked.Add(parkedBytes(l))
	}
	i.early = letters
	if len(letters) == 0 || i.expiryAsked {
		return
	}
	i.expiryAsked = true
	time.AfterFunc(time.Until(letters[0].parkedAt.Add(parkFor)), func() {
		now := time.Now()
		if err := i.catchUp(i.reading); err != nil { // the start may be stored and not yet read
			i.fail(err)
			return
		}
		i.instances.post(i.id, &letter{kind: expiryLetter, at: now.Add(-parkFor)})
	})
}

// unpark puts the parked events back in front of the letters.
func (i *instance) unpark(letters []*letter) []*letter {
	if slices.ContainsFunc(letters, func(l *letter) bool { return l.kind == expiryLetter }) {
		i.expiryAsked = false
	}
	if len(i.early) == 0 {
		return letters
	}
	for _, l := range i.early {
		i.parked.Add(-parkedBytes(l))
	}
	letters, i.early = slices.Concat(i.early, letters), nil
	return letters
}

// giveBack leaves these letters, and those that wait, to the partition's next owner.
func (i *instance) giveBack(letters []*letter) {
	if i.held != nil {
		i.holdTimer.Stop()
		letters, i.held = append(letters, i.held), nil
	}
	for _, l := range letters {
		i.finish(l, false)
	}
}
