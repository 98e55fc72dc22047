package gate

import "time"

const (
	// slack is how much of a quiet spell a rate makes up for.
	slack = 30 * time.Millisecond
	// arrears is how much of its own lateness a gate makes up for, since its turns take as long as the disk does.
	arrears = 250 * time.Millisecond
	// overshoot bounds both: no second has more than this times its share, and one task.
	overshoot = 1.03
)

// pace is the part of a gate's memory that is about its rate.
type pace struct {
	Last   time.Time `json:"last,omitzero"`    // when, by the rate, the latest task went
	Behind bool      `json:"behind,omitzero"`  // tasks have been waiting for the rate alone
	Recent []group   `json:"recent,omitempty"` // the admissions of the last second
	InAll  int       `json:"inAll,omitzero"`   // of those
}

type group struct {
	At    time.Time `json:"at"`
	Count int       `json:"count"`
}

func (p *pace) due(rate float64) time.Time {
	const longest = 100 * 365 * 24 * time.Hour
	return p.Last.Add(time.Duration(min(float64(time.Second)/rate, float64(longest))))
}

// next is when a rate allows another task.
func (p *pace) next(rate float64) time.Time {
	switch {
	case rate <= 0:
		return time.Time{}
	case float64(p.InAll) > rate*overshoot && len(p.Recent) > 0:
		return later(p.due(rate), p.Recent[0].At.Add(time.Second))
	default:
		return p.due(rate)
	}
}

func (p *pace) forget(now time.Time) {
	for ; len(p.Recent) > 0 && now.Sub(p.Recent[0].At) >= time.Second; p.Recent = p.Recent[1:] {
		p.InAll -= p.Recent[0].Count
	}
}

func (p *pace) count(now time.Time, rate float64) {
	if rate <= 0 {
		return
	}
	credit := slack
	if p.Behind {
		credit = arrears
	}
	if len(p.Recent) == 0 || !p.Recent[len(p.Recent)-1].At.Equal(now) {
		p.Recent = append(p.Recent, group{At: now})
	}
	p.Recent[len(p.Recent)-1].Count++
	p.Last, p.InAll = later(p.due(rate), now.Add(-credit)), p.InAll+1
}
