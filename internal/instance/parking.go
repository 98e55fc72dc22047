package instance

import (
	"slices"
	"time"
)

const (
	// parkFor is how long an event waits for its instance to start.
	parkFor = 5 * time.Second
	// maxParkedBytes bounds the parked events of a partition; each counts parkedOverhead extra.
	maxParkedBytes = 16 << 20
	parkedOverhead = 1 << 10
)

// parking is the events that came before their instance's start. They stay unacknowledged.
type parking struct {
	early       []*Letter
	expiryAsked bool
}

func parkedBytes(l *Letter) int64 { return int64(len(l.Data.Input)) + parkedOverhead }

// park keeps events until their instance starts or their time is up. They leave the window, so that a
// flood of them holds up no other instance.
func (i *Instance) park(letters []*Letter) {
	for _, l := range letters {
		l.leaveWindow()
		if l.parkedAt.IsZero() {
			l.parkedAt = i.Host.Now()
		}
		i.parked.Add(parkedBytes(l))
	}
	i.early = letters
	if len(letters) == 0 || i.expiryAsked {
		return
	}
	i.expiryAsked = true
	i.Host.Remind(i.id, Expiry, letters[0].parkedAt.Add(parkFor).Sub(i.Host.Now()))
}

// unpark puts the parked events back in front of the letters.
func (i *Instance) unpark(letters []*Letter) []*Letter {
	if slices.ContainsFunc(letters, func(l *Letter) bool { return l.Kind == Expiry }) {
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
