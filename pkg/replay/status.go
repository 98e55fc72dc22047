package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// maxWaits bounds the waits that a status lists, so that a wide fan-out has a short status.
const maxWaits = 50

const maxLastError = 512

// Phase is where the instance is in its life.
func (s *State) Phase() events.Phase {
	switch {
	case s.Suspended != nil:
		return events.Suspended
	case s.Blocked != nil:
		return events.Blocked
	case s.Ended == nil && s.open[s.startsAt] != nil:
		return events.Pending
	case s.Ended == nil || s.Continuing():
		return events.Running
	case s.Ended.Type == events.ExecutionCompleted:
		return events.Completed
	case s.Ended.Type == events.ExecutionCancelled:
		return events.Cancelled
	case s.Ended.Type == events.ExecutionTerminated:
		return events.Terminated
	default:
		return events.Failed
	}
}

// Status sums up the instance.
func (s *State) Status() *events.Status {
	status := &events.Status{
		ID: s.Started.Instance, Name: s.Started.Name, Version: s.Started.Version, Phase: s.Phase(), Input: s.Started.Input,
		Tags: s.Started.Tags, CustomStatus: s.CustomStatus,
		WaitingOn: []events.Wait{}, Unread: s.Events.Unread, Run: s.Started.Run, FirstRun: s.FirstRun(),
		Events: s.Length, CreatedAt: s.CreatedAt(), UpdatedAt: s.Clock,
	}
	if s.Parent != nil {
		status.Parent = s.Parent.Instance
	}
	s.describeRetries(status)
	if s.Ended != nil {
		status.Output, status.Error, status.Unread = s.Ended.Output, s.Ended.Failure, s.Ended.Unread
		if s.Continuing() {
			status.Why = "Continuing as new."
		}
		return status
	}
	if s.Blocked != nil {
		status.Block = s.Blocked.Block
		status.Error = &events.Failure{Message: status.Block.String(), Stack: status.Block.Stack}
	}
	for _, name := range s.Events.Awaited {
		status.WaitingOn = append(status.WaitingOn, events.Wait{Kind: events.WaitEvent, Name: name, Summary: "event " + name})
	}
	groups := s.groupOpen()
	for _, c := range sample(groups) {
		status.WaitingOn = append(status.WaitingOn, waitFor(c))
	}
	status.Why = s.why(groups)
	return status
}

// groupOpen groups the open commands by kind and name. A group of timers has the earliest first.
func (s *State) groupOpen() (groups [][]*command) {
	type key struct {
		kind events.WaitKind
		name string
	}
	places := map[key]int{}
	for _, e := range s.openCommands() {
		k := key{kindOf(s.open[e.Position]), e.Name}
		place, known := places[k]
		if !known {
			place, places[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[place] = append(groups[place], s.open[e.Position])
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *command) int { return a.FireAt.Compare(b.FireAt) })
	}
	return groups
}

// sample takes from each group in turn, so that a wide fan-out hides no other wait, and keeps the history's order.
func sample(groups [][]*command) (taken []*command) {
	for round := range maxWaits {
		for _, group := range groups {
			if round < len(group) && len(taken) < maxWaits {
				taken = append(taken, group[round])
			}
		}
	}
	slices.SortFunc(taken, func(a, b *command) int { return cmp.Compare(a.Position, b.Position) })
	return taken
}

func kindOf(command *command) events.WaitKind {
	switch {
	case command.held():
		return events.WaitGate
	case command.Type == events.TaskScheduled:
		return events.WaitActivity
	case command.Type != events.TimerCreated:
		return events.WaitChild
	case command.Attempt > 0:
		return events.WaitRetry
	default:
		return events.WaitTimer
	}
}

func waitFor(c *command) events.Wait {
	wait := events.Wait{
		Kind: kindOf(c), Name: c.Name, Position: c.Position, Attempt: c.Attempt, MaxAttempts: c.MaxAttempts,
		FireAt: c.FireAt, Child: c.Child, Local: c.Local,
	}
	if failure := cmp.Or(c.Previous, c.lastError); failure != nil {
		wait.LastError = events.Clip(failure.Message, maxLastError)
	}
	due := c.FireAt.Format(time.RFC3339Nano)
	switch {
	case c.held():
		wait.Child = events.GateID(c.Name, c.Gate.Key)
		wait.Summary = fmt.Sprintf("the limit or breaker of activity %s, before attempt %d", c.Name, c.Attempt)
	case c.Type == events.TaskScheduled:
		wait.Summary = fmt.Sprintf("activity %s, attempt %d", c.Name, c.Attempt)
	case IsDelivery(c.Event):
		wait.Summary = fmt.Sprintf("instance %s to take %s", c.Child, c.Name)
	case c.Type == events.ChildCreated:
		wait.Summary = fmt.Sprintf("child %s (%s), attempt %d", c.Child, c.Name, c.Attempt)
	case c.Attempt > 0:
		wait.Summary = fmt.Sprintf("timer %d before attempt %d of %s, due %s", c.Position, c.Attempt, c.Name, due)
	case c.Label != "":
		wait.Name, wait.Summary = c.Label, fmt.Sprintf("timer %d (%s), due %s", c.Position, c.Label, due)
	default:
		wait.Summary = fmt.Sprintf("timer %d, due %s", c.Position, due)
	}
	return wait
}
