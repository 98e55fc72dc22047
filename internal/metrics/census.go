package metrics

import (
	"slices"
	"sync"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/pkg/events"
)

var breakerStates = []gate.State{gate.Closed, gate.Open, gate.Probing, gate.Ramping}

// Census is the blocked instances and the gates of one partition, for one spell of ownership. A new owner need
// search for neither: it wakes each of them.
// A nil one notes nothing.
type Census struct {
	replica *Orchestrator
	notable sync.Map // instance id to its orchestration's label if it is blocked, or to a *gate.Status
}

// Partition counts a partition as held until stop is called.
func (o *Orchestrator) Partition() (_ *Census, stop func()) {
	if o == nil {
		return nil, func() {}
	}
	c := &Census{replica: o}
	return c, o.set.add(c.read)
}

// Note looks at an instance between its turns.
func (c *Census) Note(id string, i *instance.Instance) {
	if c == nil {
		return
	}
	switch state := i.State(); {
	case state == nil || state.Continuing():
	case state.Phase() == events.Blocked:
		c.notable.Store(id, c.replica.metersOf(state).label)
	case state.Started.Name != events.GateName || state.Ended != nil:
		c.notable.Delete(id)
	default:
		if status := i.Gate(); status != nil {
			c.notable.Store(id, status)
		}
	}
}

func (c *Census) read(r readings) {
	hub := c.replica.hub
	r[of(partitionsHeld, hub)]++
	for _, noted := range c.notable.Range {
		switch noted := noted.(type) {
		case string:
			r[of(blocked, hub, noted)]++
		case *gate.Status:
			activity := c.replica.survey.label(noted.Activity)
			r[of(tasksHeld, hub, activity)] += float64(noted.Waiting)
			if slices.Contains(breakerStates, noted.State) && (noted.Rules.Breaker != nil || noted.State != gate.Closed) {
				for _, state := range breakerStates {
					r[of(breakers, hub, activity, string(state))] += 0
				}
				r[of(breakers, hub, activity, string(noted.State))]++
			}
		}
	}
}
