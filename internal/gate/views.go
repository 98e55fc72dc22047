package gate

import (
	"strings"
	"sync"
	"time"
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
	recovered    bool
}

// Hear takes a notice.
func (v *Views) Hear(now time.Time, n Notice) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.byID[n.ID] == nil {
		if v.byID == nil || len(v.byID) >= maxViews {
			v.byID = map[string]*view{}
		}
		v.byID[n.ID] = new(view)
	}
	known := v.byID[n.ID]
	known.state, known.heard, known.asked = n.State, now, now
}

func (v *Views) with(id string, use func(*view) bool) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	known := v.byID[id]
	return known != nil && use(known)
}

// Passes reports whether a new task may go straight to the workers.
func (v *Views) Passes(now time.Time, id string) bool {
	return v.with(id, func(known *view) bool {
		if now.Sub(known.asked) > refreshAfter {
			known.asked = now
			return false
		}
		return known.state == Closed && now.Sub(known.heard) < trustFor
	})
}

// Holds reports whether the breaker is known to hold tasks.
func (v *Views) Holds(id string) bool {
	return v.with(id, func(known *view) bool { return known.state == Open || known.state == Probing })
}

// Note remembers whether the last outcome that went straight to a worker was a success, and reports
// whether the one before was.
func (v *Views) Note(id string, health Health) (recovered bool) {
	return v.with(id, func(known *view) bool {
		recovered, known.recovered = known.recovered, health == Well
		return recovered
	})
}
