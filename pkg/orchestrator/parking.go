package orchestrator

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
	early       []*letter
	expiryAsked bool
}

func parkedBytes(l *letter) int64 { return int64(len(l.Data.Input)) + parkedOverhead }

// park keeps events until their instance starts or their time is up. They leave the window, so that a
// flood of them holds up no other instance.
func (i *instance) park(letters []*letter) {
	for _, l := range letters {
		l.leaveWindow()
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
