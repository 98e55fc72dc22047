package orchestrator

import (
	"context"
	"time"
)

// holdFor is how long causes stay unacknowledged before a pin takes their place.
const holdFor = time.Second

// recovery sees to it that a new owner finds an instance that no stored message would bring back: one that
// is blocked, or has volatile work. Volatile work is what lives only in this process, a local activity
// or a brief timer. It is mostly brief, so its causes are held unacknowledged at first, which costs no write.
type recovery struct {
	held      []*letter
	holdTimer *time.Timer
	pin       pinState
}

type pinState int

const (
	unpinned pinState = iota
	perhapsPinned
	pinned
)

func (i *instance) hasVolatileWork() bool { return i.machine != nil && i.machine.HasVolatileWork() }
func (i *instance) isBlocked() bool       { return i.machine != nil && i.machine.Blocked != nil }

// ensureRecovery runs once a turn is stored and sent, before its letters are acknowledged.
func (i *instance) ensureRecovery(ctx context.Context, t *turn) error {
	volatile := i.hasVolatileWork()
	switch {
	case i.pin != pinned && (i.isBlocked() || volatile && t.holdIsUp):
		i.pin = perhapsPinned
		if err := i.scheduler.Pin(ctx, i.id); err != nil {
			return err
		}
		i.pin = pinned
	case i.pin != unpinned && !volatile && !i.isBlocked():
		i.pin = perhapsPinned
		if err := i.scheduler.Unpin(ctx, i.id); err != nil {
			return err
		}
		i.pin = unpinned
	}
	if !volatile || i.pin == pinned {
		i.releaseHeld(true)
	}
	return nil
}

// acknowledge finishes a letter whose turn is stored and sent, unless it must be held.
func (i *instance) acknowledge(l *letter) {
	if l.claim != nil && i.answer(l.claim) {
		return
	}
	if !l.cause || i.pin == pinned || !i.hasVolatileWork() {
		i.finish(l, true)
		return
	}
	l.leaveWindow()
	if i.held = append(i.held, l); len(i.held) == 1 {
		i.holdTimer = time.AfterFunc(holdFor, func() { i.instances.post(i.id, &letter{kind: holdLetter}) })
	}
}

func (i *instance) releaseHeld(ok bool) {
	if len(i.held) > 0 {
		i.holdTimer.Stop()
		i.finishAll(i.held, ok)
		i.held = nil
	}
}

// wakePinned gives each pinned instance a turn with this owner and this build.
func (p *partition) wakePinned(ctx context.Context) error {
	return p.scheduler.EachPinned(ctx, func(id string) error {
		return p.postBounded(ctx, id, &letter{kind: wakeLetter}, windowBytes/64)
	})
}
