package schedule

import (
	"cmp"
	"hash/fnv"
	"math"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

const (
	// maxPassed bounds the ticks that one step counts.
	maxPassed    = 20_000
	longestGrace = time.Minute
	// unknownZonePatience is how long a schedule waits for a build that knows its zone.
	unknownZonePatience = time.Minute
)

// plan is what the clock says of a schedule at one moment.
type plan struct {
	Timing Timing `json:"timing,omitzero"` // of Passed and Due
	// Passed is the due ticks before those of Due, where no policy would start them.
	Passed Record      `json:"passed,omitzero"`
	Due    []time.Time `json:"due,omitempty"`
	Missed bool        `json:"missed,omitzero"` // they were not seen in time
	More   bool        `json:"more,omitzero"`   // are due than this plan has
	Next   time.Time   `json:"next,omitzero"`
	Wake   time.Time   `json:"wake,omitzero"` // Next, with its jitter
}

func (k *keeper) plan(now time.Time) (p plan) {
	through := k.Through
	for i := 0; i <= len(k.Former) && p.Next.IsZero(); i++ {
		era := former{Timing: k.Spec.Timing()}
		if i < len(k.Former) {
			era = k.Former[i]
		}
		ticks, err := era.Timing.Ticks()
		if err != nil {
			return plan{More: k.Behind, Wake: now.Add(unknownZonePatience)}
		}
		k.planEra(&p, era, ticks, through, now)
		through = later(through, era.Until)
	}
	p.Missed = p.Missed || p.More
	return p
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// planEra adds the due ticks of one timing, and sets p.Next unless that timing has none left.
func (k *keeper) planEra(p *plan, era former, ticks *Ticks, through, now time.Time) {
	room := k.room()
	if len(p.Due) > 0 {
		room = 0 // a plan has the ticks of one timing
	}
	for tick := ticks.After(through); !tick.IsZero() && (era.Until.IsZero() || !tick.After(era.Until)); room-- {
		following, leeway := ticks.After(tick), time.Duration(math.MaxInt64)
		if !following.IsZero() {
			leeway = following.Sub(tick) / 2
		}
		at := tick
		if following.IsZero() || following.After(now) { // otherwise it is due and missed, whatever its jitter
			at = tick.Add(k.jitter(tick, leeway))
		}
		if at.After(now) || room <= 0 {
			p.Next, p.Wake, p.More = tick.UTC(), at.UTC(), !at.After(now)
			return
		}
		grace := cmp.Or(time.Duration(k.Spec.Grace), min(longestGrace, leeway))
		p.Timing, p.Missed = era.Timing, k.Behind || len(p.Due) > 0 || now.Sub(at) > grace
		if len(p.Due) > 0 && !k.catchesUpAll() {
			p.Passed = Record{Tick: cmp.Or(p.Passed.Tick, p.Due[0]), Through: p.Due[0], Count: p.Passed.Count + 1}
			p.Due = p.Due[:0]
		}
		p.Due, tick = append(p.Due, tick.UTC()), following
	}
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
