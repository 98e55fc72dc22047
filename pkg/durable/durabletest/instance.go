package durabletest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/pkg/events"
)

// Instance is an instance of a Hub.
type Instance struct {
	ID string

	hub     *Hub
	core    *instance.Instance
	mailbox []*instance.Letter
	waiting []*instance.Letter // for its start; the next build reads them again
	audit   audit

	name          string
	phase         events.Phase // empty until it has started
	firstRun, run string
	runs          int
}

// Target is an *Instance or a Run.
type Target interface{ target() *Instance }

func (i *Instance) target() *Instance { return i }

// String names the instance and its orchestration.
func (i *Instance) String() string { return fmt.Sprintf("instance %q of %s", i.ID, i.name) }

// Runs is 1, and 1 more for each continue-as-new.
func (i *Instance) Runs() int { return i.runs }

func (i *Instance) load() *history.Run {
	run, err := i.hub.store.LoadAny(i.hub.ctx, i.ID)
	i.hub.must(err)
	return run
}

// Status sums up the instance as it is now, with its payloads decoded.
func (i *Instance) Status() *events.Status {
	s := i.load().State.Status()
	s.Input, s.Output, s.CustomStatus = i.hub.open(s.Input), i.hub.open(s.Output), i.hub.open(s.CustomStatus)
	return s
}

// CustomStatus is what the code last gave durable.SetStatus, or the zero value.
func CustomStatus[V any](of Target) V {
	i := of.target()
	i.hub.t.Helper()
	return decode[V](i.hub, i.Status().CustomStatus)
}

// History is the events of the current run, with their payloads decoded.
func (i *Instance) History() []*events.Event {
	all := i.load().Events
	for _, e := range all {
		e.Input, e.Output, e.CustomStatus = i.hub.open(e.Input), i.hub.open(e.Output), i.hub.open(e.CustomStatus)
	}
	return all
}

// Recorded picks the events of a type from the History.
func (i *Instance) Recorded(kind events.Type) []*events.Event {
	return slices.DeleteFunc(i.History(), func(e *events.Event) bool { return e.Type != kind })
}

// Types lists the types in the History, without their prefix.
func (i *Instance) Types() (types []string) {
	for _, e := range i.History() {
		types = append(types, e.Type.Short())
	}
	return types
}

// Waits lists how long each timer and back-off in the History was set for.
func (i *Instance) Waits() (waits []time.Duration) {
	for _, timer := range i.Recorded(events.TimerCreated) {
		waits = append(waits, timer.FireAt.Sub(timer.Time))
	}
	return waits
}

// Evict drops the instance from memory, so that its next turn begins with a replay.
func (i *Instance) Evict() { i.core.Forget() }

// Wait lets time pass until the instance ends. If it is blocked or can never end, the test fails.
func (i *Instance) Wait() *events.Status {
	i.hub.t.Helper()
	i.waitUntil("finish", func() bool { return i.phase.Final() })
	return i.Status()
}

func (i *Instance) waitUntil(goal string, reached func() bool) {
	h := i.hub
	h.t.Helper()
	if h.runUntil(func() bool { return reached() || i.phase == events.Blocked }); reached() {
		return
	}
	if i.compare(); i.phase == events.Blocked {
		h.fatalf("%s", i.obstacle(""))
	}
	h.fatalf("%s can never %s, since no timer is left:\n%s", i, goal, i.obstacle("  "))
}

// obstacle says what keeps the instance and its children from going on, and what the test can do about it.
func (i *Instance) obstacle(indent string) string {
	status := i.Status()
	switch {
	case status.Phase == events.Suspended:
		return indent + "it is suspended: call Resume"
	case status.Block != nil && len(i.hub.owner.Registry.Versions(i.name)) == 0:
		return fmt.Sprintf("%s%s is blocked: %s; give New its Bind, or use FakeChild", indent, i, status.Block)
	case status.Block != nil:
		return fmt.Sprintf("%s%s is blocked: %s", indent, i, explain(status.Block))
	case len(status.WaitingOn) == 0:
		return indent + "it waits for a condition that nothing makes true: send it an Update, or Cancel it"
	}
	var lines []string
	for _, wait := range status.WaitingOn {
		line := indent + "it waits for " + wait.Summary
		switch child := i.hub.instances[wait.Child]; {
		case wait.Kind == events.WaitEvent:
			line += ": call Raise"
		case wait.Kind == events.WaitOperator:
			line += ": call OrderRetries or Supply"
		case wait.Kind == events.WaitGate:
			line += ": end the calls that are ahead of it, or call CloseBreaker"
		case wait.Kind != events.WaitActivity && wait.Kind != events.WaitChild:
		case child != nil && child.phase != "" && !child.phase.Final():
			line += ":\n" + child.obstacle(indent+"  ")
		default:
			line += ", which is held: call Complete or Fail"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
