package instance

import (
	"context"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// holdFor is how long causes stay unacknowledged before a pin takes their place.
const holdFor = time.Second

// recovery sees to it that a new owner finds an instance that no stored message would bring back: one that
// is blocked, or has volatile work. Volatile work is what lives only in this process, a local activity
// or a brief timer. It is mostly brief, so its causes are held unacknowledged at first, which costs no write.
type recovery struct {
	held         []*Letter
	stopReminder func()
	pin          pinState
}

type pinState int

const (
	unpinned pinState = iota
	perhapsPinned
	pinned
)

func (i *Instance) hasVolatileWork() bool { return i.machine != nil && i.machine.HasVolatileWork() }
func (i *Instance) isBlocked() bool       { return i.machine != nil && i.machine.Blocked != nil }

// adopt shuts earlier owners out of an instance that is blocked or has volatile work. Their turns would have
// no cause that comes again, so this owner might never hear of one, or send its effects. The mark makes their
// guards fail, and the pin, which only the newest owner can write, keeps them from adopting it back.
func (i *Instance) adopt(ctx context.Context) error {
	i.pin = perhapsPinned
	if err := i.Host.Pin(ctx, i.id); err != nil {
		return err
	}
	i.pin, i.troubled = pinned, true // the mark must not pass for this owner's word that all is sent
	return i.append(ctx, i.machine.State, i.head.Sent, i.head.Inbox, nil, false)
}

// isWatched reports whether every new owner must look at the instance: to try it again, or to count it in its metrics.
func (i *Instance) isWatched() bool {
	return i.isBlocked() || i.machine != nil && i.machine.Started.Name == events.GateName && i.machine.Ended == nil
}

// ensureRecovery runs once a turn is stored and sent, before its letters are acknowledged.
func (i *Instance) ensureRecovery(ctx context.Context, t *turn) error {
	volatile := i.hasVolatileWork()
	switch {
	case i.pin != pinned && (i.isWatched() || volatile && t.holdIsUp):
		i.pin = perhapsPinned
		if err := i.Host.Pin(ctx, i.id); err != nil {
			return err
		}
		i.pin = pinned
	case i.pin != unpinned && !volatile && !i.isWatched():
		i.pin = perhapsPinned
		if err := i.Host.Unpin(ctx, i.id); err != nil {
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
func (i *Instance) acknowledge(l *Letter) {
	if l.Claim != nil && i.answer(l.Claim) {
		l.leaveWindow()
		return
	}
	if !l.Cause || i.pin == pinned || !i.hasVolatileWork() {
		Finish(true, l)
		return
	}
	l.leaveWindow()
	if i.held = append(i.held, l); len(i.held) == 1 {
		i.stopReminder = i.Host.Remind(i.id, HoldIsUp, holdFor)
	}
}

func (i *Instance) releaseHeld(ok bool) {
	if len(i.held) > 0 {
		i.stopReminder()
		Finish(ok, i.held...)
		i.held = nil
	}
}
