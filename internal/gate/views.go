package gate

import (
	"strings"
	"sync"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

const (
	// refreshAfter is the age at which a view sends one task through the gate, whose turn renews all views.
	refreshAfter = 5 * time.Second
	// trustFor bounds how long a lost notice can let tasks past a breaker that an operator has opened.
	trustFor = 30 * time.Second
	maxViews = 1 << 16
)

// Notice is what a gate's owner tells every process after each of the gate's turns.
type Notice struct {
	ID    string
	State State
}

// NoticeOf sums up how a breaker stands.
func NoticeOf(id string, c Circuit) Notice {
	if c.State == Probing && !c.Holds() {
		return Notice{id, Ramping}
	}
	return Notice{id, c.State}
}

// Encode spells a notice for a message.
func (n Notice) Encode() []byte { return []byte(string(n.State) + " " + n.ID) }

// DecodeNotice is the inverse of Encode.
func DecodeNotice(body []byte) Notice {
	state, id, _ := strings.Cut(string(body), " ")
	return Notice{id, State(state)}
}

// Views is what one process has heard of breakers, so that a closed one costs its tasks no write. A task
// whose breaker is not known to be closed asks the gate. The zero value has heard nothing.
type Views struct {
	mu   sync.Mutex
	byID map[string]*view
}

type view struct {
	state        State
	heard, asked time.Time

	// The rest is about the outcomes that this process has seen.
	traffic   traffic
	recovered bool
	streak    int
	suspected time.Time // since when they would be enough to open the breaker
}

// with uses a view, which says nothing if it is new.
func (v *Views) with(id string, use func(*view)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	known := v.byID[id]
	if known == nil {
		if v.byID == nil || len(v.byID) >= maxViews {
			v.byID = map[string]*view{}
		}
		known = new(view)
		v.byID[id] = known
	}
	use(known)
}

// Hear takes a notice.
func (v *Views) Hear(now time.Time, n Notice) {
	v.with(n.ID, func(known *view) {
		if known.state, known.heard, known.asked = n.State, now, now; n.State != Closed {
			known.streak, known.suspected = 0, time.Time{}
		}
	})
}

// Passes reports whether a new task may go straight to the workers.
func (v *Views) Passes(now time.Time, id string) (passes bool) {
	v.with(id, func(known *view) {
		if now.Sub(known.asked) > refreshAfter {
			known.asked = now
			return
		}
		passes = known.state == Closed && now.Sub(known.heard) < trustFor && known.suspected.IsZero()
	})
	return passes
}

// Holds reports whether the breaker is known to hold tasks. If not, suspected is since when this process has
// expected it to, or zero: in a rush, the gate hears of failures late.
func (v *Views) Holds(id string) (holds bool, suspected time.Time) {
	v.with(id, func(known *view) { holds, suspected = known.state == Open || known.state == Probing, known.suspected })
	return holds, suspected
}

// Note counts the outcome in a signal, and adds to the signal what the gate has not been told.
func (v *Views) Note(now time.Time, id string, rules *events.Breaker, s *Signal) {
	v.with(id, func(known *view) {
		if known.traffic.moveTo(now); s.Health == Well {
			known.traffic.current++
			known.recovered, known.streak, known.suspected = s.Number == 0, 0, time.Time{}
			return
		}
		s.Recovered, s.Successes, known.recovered = known.recovered, known.traffic.perSecond(), false
		if known.streak++; known.suspected.IsZero() && (s.RetryAfter > 0 || known.streak >= runToOpen(rules, s.Successes)) {
			known.suspected = now
		}
	})
}
