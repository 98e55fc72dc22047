package schedule

import (
	"cmp"
	"hash/fnv"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

const (
	// maxPlanned bounds the ticks of one step.
	maxPlanned   = 1000
	longestGrace = time.Minute
	// unknownZonePatience is how long a schedule waits for a build that knows its zone.
	unknownZonePatience = time.Minute
)

// plan is what the clock says of a schedule at one moment.
type plan struct {
	Due    []time.Time `json:"due,omitempty"`
	Missed bool        `json:"missed,omitzero"` // they were not seen in time
	More   bool        `json:"more,omitzero"`   // are due than there was room for
	Next   time.Time   `json:"next,omitzero"`
	Wake   time.Time   `json:"wake,omitzero"` // Next, with its jitter
}

func (k *keeper) plan(now time.Time, room int) (p plan) {
	ticks, err := k.Spec.Ticks()
	if err != nil {
		return plan{More: k.Behind, Wake: now.Add(unknownZonePatience)}
	}
	for tick := ticks.After(k.Through); !tick.IsZero(); {
		following := ticks.After(tick)
		leeway := time.Duration(1<<63 - 1)
		if !following.IsZero() {
			leeway = following.Sub(tick) / 2
		}
		at := tick.Add(k.jitter(tick, leeway))
		if p.More = !at.After(now); !p.More || len(p.Due) == room {
			p.Next, p.Wake = tick.UTC(), at.UTC()
			break
		}
		grace := cmp.Or(time.Duration(k.Spec.Grace), min(longestGrace, leeway))
		p.Missed = k.Behind || len(p.Due) > 0 || now.Sub(at) > grace
		p.Due, p.More, tick = append(p.Due, tick.UTC()), false, following
	}
	p.Missed = p.Missed || p.More
	return p
}

// jitter depends on the schedule and the tick alone, so saving the schedule again does not draw it anew.
func (k *keeper) jitter(tick time.Time, leeway time.Duration) time.Duration {
	bound := min(time.Duration(k.Spec.Jitter), leeway)
	if bound <= 0 {
		return 0
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(events.DeriveID(TickID(k.name, tick))))
	return time.Duration(hash.Sum64() % uint64(bound))
}
