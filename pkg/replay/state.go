package replay

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// RecentKeys is how many event keys an instance remembers in order to drop repeats.
const RecentKeys = 1000

// State is what the history of one run says, read without running any code.
type State struct {
	Started *events.Event
	Ended   *events.Event // the final event, or a ContinueAsNew
	Blocked *events.Event // the ExecutionBlocked that still holds
	Length  int
	Clock   time.Time
	Events  EventQueues

	open      map[int]*command // by position; once the run has ended, what it left open
	cancelled *events.Event    // the ExecutionCancelRequested
	timers    []*events.Event  // by fire time; closed ones leave when they reach the front
	payloads  int              // bytes
	calls     int              // open tasks and children
	volatile  int
	keys      []string
	outbox    []Effect
}

// EventQueues is the one thing about a run that only its code knows. It is stored beside each turn.
type EventQueues struct {
	Awaited []string       `json:"awaited,omitempty"`
	Unread  map[string]int `json:"unread,omitempty"`
}

type command struct {
	*events.Event
	cancelled bool
}

// Fold reads a run's history.
func Fold(history []*events.Event, queues EventQueues) (*State, error) {
	s := &State{Events: queues}
	for i, e := range history {
		if e.Position != i+1 || e.Run != history[0].Run || (i == 0) != (e.Type == events.ExecutionStarted) {
			return nil, fmt.Errorf("history has %s %s where position %d belongs", e.Type, e.ID(), i+1)
		}
		if e.Type == events.ExecutionBlocked && (e.Block == nil || e.Unseen < 1 || e.Unseen > e.Position) {
			return nil, fmt.Errorf("history has a malformed %s at position %d", e.Type, e.Position)
		}
		s.apply(e)
	}
	if s.Started == nil {
		return nil, fmt.Errorf("history has no %s", events.ExecutionStarted)
	}
	return s, nil
}

func (s *State) apply(e *events.Event) {
	s.Length, s.Clock = e.Position, e.Time
	s.payloads += len(e.Input) + len(e.Output)
	s.queueEffects(e)
	if IsVolatile(e) {
		s.volatile++
	}
	switch e.Type {
	case events.ExecutionStarted:
		s.Started, s.open = e, map[int]*command{}
		if e.Lineage != nil {
			s.keys = slices.Clip(e.Lineage.Keys)
		}
	case events.TaskScheduled, events.ChildCreated:
		s.open[e.Position] = &command{Event: e}
		s.calls++
	case events.TimerCreated:
		s.open[e.Position] = &command{Event: e}
		at := sort.Search(len(s.timers), func(i int) bool { return s.timers[i].FireAt.After(e.FireAt) })
		s.timers = slices.Insert(s.timers, at, e)
	case events.TaskCompleted, events.TaskFailed, events.TimerFired, events.TimerCancelled, events.ChildCompleted, events.ChildFailed:
		s.close(e.Ref)
	case events.TaskCancelRequested, events.ChildCancelRequested:
		if c := s.open[e.Ref]; c != nil {
			c.cancelled = true
		}
	case events.EventRaised:
		if e.Key != "" {
			s.keys = append(s.keys[max(0, len(s.keys)-RecentKeys+1):], e.Key)
		}
	case events.ExecutionCancelRequested:
		s.cancelled = e
	case events.ExecutionBlocked:
		s.Blocked = e
	case events.ExecutionUnblocked:
		s.Blocked = nil
	case events.ExecutionCompleted, events.ExecutionFailed, events.ExecutionCancelled, events.ExecutionTerminated, events.ContinueAsNew:
		s.Ended, s.Blocked = e, nil
	default:
	}
}

func (s *State) close(position int) {
	c := s.open[position]
	if c == nil {
		return
	}
	if IsVolatile(c.Event) {
		s.volatile--
	}
	if c.Type != events.TimerCreated {
		s.calls--
	}
	delete(s.open, position)
}

// FirstRun is the run that the instance's start made. It stays the same through continue-as-new.
func (s *State) FirstRun() string {
	if s.Started.Lineage != nil {
		return s.Started.Lineage.FirstRun
	}
	return s.Started.Run
}

func (s *State) createdAt() time.Time {
	if s.Started.Lineage != nil {
		return s.Started.Lineage.CreatedAt
	}
	return s.Started.Time
}

// Open returns the task, timer or child at a position of a run if it still awaits its outcome, and
// whether the code has asked to cancel it.
func (s *State) Open(run string, position int) (e *events.Event, cancelled bool) {
	if c := s.open[position]; c != nil && s.Ended == nil && run == s.Started.Run {
		return c.Event, c.cancelled
	}
	return nil, false
}

// openCommands lists what has no outcome, in the order of the history.
func (s *State) openCommands() []*events.Event {
	open := make([]*events.Event, 0, len(s.open))
	for _, position := range slices.Sorted(maps.Keys(s.open)) {
		open = append(open, s.open[position].Event)
	}
	return open
}

// NextTimer returns the pending timer that is due first, or nil.
func (s *State) NextTimer() *events.Event {
	for len(s.timers) > 0 && s.open[s.timers[0].Position] == nil {
		s.timers = s.timers[1:]
	}
	if len(s.timers) == 0 || s.Ended != nil {
		return nil
	}
	return s.timers[0]
}

// BriefTimer is the longest timer that is kept in memory only.
const BriefTimer = 500 * time.Millisecond

// IsVolatile reports whether a command is carried out in its owner's memory, with no record but the
// history: a local task, or a timer that would be over almost as soon as it was stored.
func IsVolatile(command *events.Event) bool {
	return command.Type == events.TaskScheduled && command.Local ||
		command.Type == events.TimerCreated && command.FireAt.Sub(command.Time) <= BriefTimer
}

// HasVolatileWork reports whether the run would stand still if its owner forgot it.
func (s *State) HasVolatileWork() bool { return s.volatile > 0 && s.Ended == nil || s.Continuing() }

// AsleepPast reports whether the run waits for nothing but timers that are due after t.
func (s *State) AsleepPast(t time.Time) bool {
	next := s.NextTimer()
	return next != nil && next.FireAt.After(t) && s.calls == 0 && len(s.Events.Awaited) == 0
}

// LeftWorkOpen reports whether the run ended while a task, timer or child had no outcome.
func (s *State) LeftWorkOpen() bool { return s.Ended != nil && len(s.open) > 0 }

// Wants reports whether an input is news to this run: not a repeat, and not the outcome of something
// that is closed or belongs to another run.
func (s *State) Wants(input *events.Event) bool {
	switch {
	case s.Ended != nil:
		return false
	case input.Type.IsOutcome():
		open, _ := s.Open(input.Run, input.Ref)
		return open != nil && open.Type == commandOf(input.Type)
	case input.Type == events.EventRaised:
		return !s.HasKey(input.Key)
	case input.Type == events.ExecutionCancelRequested:
		return s.cancelled == nil
	default:
		return input.Type == events.ExecutionTerminated
	}
}

// HasKey reports whether one of the instance's recent events had this key.
func (s *State) HasKey(key string) bool { return key != "" && slices.Contains(s.keys, key) }

func commandOf(outcome events.Type) events.Type {
	switch outcome {
	case events.TimerFired:
		return events.TimerCreated
	case events.ChildCompleted, events.ChildFailed:
		return events.ChildCreated
	default:
		return events.TaskScheduled
	}
}

// Continuing reports whether the run ended with a continue-as-new, so that NextRun is due.
func (s *State) Continuing() bool { return s.Ended != nil && s.Ended.Type == events.ContinueAsNew }

// NextRun returns the first inputs of the run that follows a continue-as-new.
func (s *State) NextRun() []*events.Event {
	inputs := []*events.Event{{
		Type: events.ExecutionStarted, Instance: s.Started.Instance, Run: events.DeriveID("next", s.Started.Run),
		Data: events.Data{
			Name: s.Started.Name, Input: s.Ended.Input, Parent: s.Started.Parent, Key: s.Started.Key,
			Lineage: &events.Lineage{FirstRun: s.FirstRun(), CreatedAt: s.createdAt(), Keys: s.keys},
		},
	}}
	for _, raised := range s.Ended.Carried {
		inputs = append(inputs, &events.Event{Type: events.EventRaised, Data: events.Data{Name: raised.Name, Input: raised.Input}})
	}
	if s.cancelled != nil {
		inputs = append(inputs, &events.Event{Type: events.ExecutionCancelRequested, Data: s.cancelled.Data})
	}
	return inputs
}
