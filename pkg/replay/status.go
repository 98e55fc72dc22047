package replay

import (
	"cmp"
	"fmt"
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
		Events: s.Length, CreatedAt: s.createdAt(), UpdatedAt: s.Clock,
	}
	if s.Parent != nil {
		status.Parent = s.Parent.Instance
	}
	if s.Ended != nil {
		status.Output, status.Error, status.Unread = s.Ended.Output, s.Ended.Failure, s.Ended.Unread
		return status
	}
	if s.Blocked != nil {
		status.Block = s.Blocked.Block
		status.Error = &events.Failure{Message: status.Block.String(), Stack: status.Block.Stack}
	}
	for _, name := range s.Events.Awaited {
		status.WaitingOn = append(status.WaitingOn, events.Wait{Kind: events.WaitEvent, Name: name, Summary: "event " + name})
	}
	open := s.openCommands()
	for _, c := range open[:min(len(open), maxWaits)] {
		status.WaitingOn = append(status.WaitingOn, waitFor(s.open[c.Position]))
	}
	return status
}

func waitFor(c *command) events.Wait {
	wait := events.Wait{Name: c.Name, Position: c.Position, Attempt: c.Attempt, MaxAttempts: c.MaxAttempts, FireAt: c.FireAt, Child: c.Child}
	if failure := cmp.Or(c.Previous, c.lastError); failure != nil {
		wait.LastError = events.Clip(failure.Message, maxLastError)
	}
	due := c.FireAt.Format(time.RFC3339Nano)
	switch {
	case c.Type == events.TaskScheduled:
		wait.Kind, wait.Summary = events.WaitActivity, fmt.Sprintf("activity %s, attempt %d", c.Name, c.Attempt)
	case IsDelivery(c.Event):
		wait.Kind, wait.Summary = events.WaitChild, fmt.Sprintf("instance %s to take %s", c.Child, c.Name)
	case c.Type == events.ChildCreated:
		wait.Kind, wait.Summary = events.WaitChild, fmt.Sprintf("child %s (%s), attempt %d", c.Child, c.Name, c.Attempt)
	case c.Attempt > 0:
		wait.Kind, wait.Summary = events.WaitRetry, fmt.Sprintf("timer %d before attempt %d of %s, due %s", c.Position, c.Attempt, c.Name, due)
	default:
		wait.Kind, wait.Summary = events.WaitTimer, fmt.Sprintf("timer %d, due %s", c.Position, due)
	}
	return wait
}
