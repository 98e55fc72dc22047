package replay

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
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
	// Suspended is the ExecutionSuspended that still holds.
	Suspended *events.Event
	// Parent is the call that awaits the instance, or that started it detached.
	Parent       *events.Parent
	CustomStatus json.RawMessage
	Length       int
	Clock        time.Time
	Events       EventQueues

	open      map[int]*command // by position; once the run has ended, what it left open
	cancelled *events.Event    // the ExecutionCancelRequested
	timers    []*events.Event  // by fire time; closed ones leave when they reach the front
	payloads  int              // bytes
	calls     int              // open tasks and children
	volatile  int
	keys      []string
	outbox    []Effect
	unseen    int                   // the position from which inputs are kept from the code, if they are
	startsAt  int                   // position of the timer of a scheduled start
	updates   map[int]*events.Event // those with no answer, by position

	firing      firing           // the latest
	retries     map[int]*retried // by the position of the first attempt
	attempts    map[int]*retried // by that of the latest
	lastStopped *events.Retry
	unretried   unretried

	rewinds []int              // positions
	undone  map[int]undoneCall // by the position of the first attempt
	begun   map[int]bool       // those of them that the code has made again, or was in the middle of
	owed    []*events.Event
}

// EventQueues is the one thing about a run that only its code knows. It is stored beside each turn.
type EventQueues struct {
	Awaited []string       `json:"awaited,omitempty"`
	Unread  map[string]int `json:"unread,omitempty"`
}

type command struct {
	*events.Event
	cancelled bool
	abandoned bool // an operator has ended its call, which takes no outcome from it
	passage
	lastError *events.Failure // before a back-off
}

// Fold reads a run's history.
func Fold(history []*events.Event, queues EventQueues) (*State, error) {
	s := &State{Events: queues}
	for i, e := range history {
		if e.Position != i+1 || e.Run != history[0].Run || (i == 0) != (e.Type == events.ExecutionStarted) {
			return nil, fmt.Errorf("history has %s %s where position %d belongs", e.Type, e.ID(), i+1)
		}
		if e.Type == events.ExecutionBlocked && (e.Block == nil || e.Unseen < 1) || e.Unseen < 0 || e.Unseen > e.Position ||
			isRewound(e) && (e.Ref < 2 || e.Ref >= e.Position) || e.Type == events.ExecutionSuspended && e.Unseen < 1 {
			return nil, fmt.Errorf("history has a malformed %s at position %d", e.Type, e.Position)
		}
	}
	left := standing(history)
	for i, e := range left {
		if s.Ended != nil {
			return nil, fmt.Errorf("history has %s at position %d, after its end", e.Type, e.Position)
		}
		if isRewound(e) {
			s.undone, s.begun, s.owed = callsOf(history[:e.Position-1]), map[int]bool{}, nil
			for _, earlier := range left[:i] {
				s.begun[earlier.CallPosition()] = s.begun[earlier.CallPosition()] || earlier.Type.IsCommand()
			}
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
	s.applyGates(e)
	s.applyRetries(e)
	s.queueEffects(e)
	if IsVolatile(e) {
		s.volatile++
	}
	switch e.Type {
	case events.ExecutionStarted:
		s.Started, s.Parent, s.CustomStatus, s.open = e, e.Parent, e.CustomStatus, map[int]*command{}
		if s.keys = slices.Clip(e.Heard); e.Lineage != nil {
			s.keys = slices.Clip(e.Lineage.Keys)
		}
	case events.TaskScheduled, events.ChildCreated, events.EventSent:
		s.open[e.Position] = &command{Event: e}
		s.calls++
		if s.redo(e); e.Gate.Limited() {
			s.hold(s.open[e.Position], e)
		}
	case events.TimerCreated:
		if s.open[e.Position] = (&command{Event: e}); e.Reason == events.ScheduledStart {
			s.startsAt = e.Position
		} else if r := s.attempts[e.Ref]; r != nil {
			s.open[e.Position].lastError = r.failure
		}
		s.addTimer(e)
	case events.TimerFired:
		s.noteFiring(e)
		s.close(e.Ref)
	case events.TaskCompleted, events.TaskFailed, events.TimerCancelled, events.TimerRevoked,
		events.ChildCompleted, events.ChildFailed, events.Delivered:
		s.close(e.Ref)
	case events.TaskCancelRequested, events.ChildCancelRequested:
		if c := s.open[e.Ref]; c != nil {
			c.cancelled = true
		}
	case events.EventRaised, events.UpdateRequested:
		if e.Key != "" {
			s.keys = append(s.keys[max(0, len(s.keys)-RecentKeys+1):], e.Key)
		}
		if e.Type == events.UpdateRequested {
			if s.updates == nil {
				s.updates = map[int]*events.Event{}
			}
			s.updates[e.Position] = e
		}
	case events.UpdateCompleted:
		delete(s.updates, e.Ref)
	case events.ExecutionCancelRequested:
		s.cancelled = e
	default:
		s.applyNote(e)
	}
}

func (s *State) applyNote(e *events.Event) {
	switch e.Type {
	case events.TimerMoved:
		s.moveTimer(e)
	case events.CustomStatusSet:
		s.CustomStatus = e.CustomStatus
	case events.ExecutionBlocked:
		s.Blocked, s.unseen = e, e.Unseen
	case events.ExecutionUnblocked:
		s.Blocked, s.unseen = nil, 0
	case events.ExecutionSuspended:
		s.Suspended, s.unseen = e, e.Unseen
	case events.ExecutionResumed:
		if s.Suspended = nil; s.Blocked == nil {
			s.unseen = 0
		}
	case events.ExecutionRewound:
		s.Parent, s.rewinds = e.Parent, append(s.rewinds, e.Position)
	case events.ExecutionCompleted, events.ExecutionFailed, events.ExecutionCancelled, events.ExecutionTerminated, events.ContinueAsNew:
		if s.Ended, s.Blocked, s.Suspended, s.unseen = e, nil, nil, e.Unseen; e.CustomStatus != nil {
			s.CustomStatus = e.CustomStatus
		}
	default:
	}
}

// change alters an open command in a way that may make it volatile, or end that.
func (s *State) change(c *command, alter func()) {
	if c.isVolatile() {
		s.volatile--
	}
	if alter(); c.isVolatile() {
		s.volatile++
	}
}

func (c *command) isVolatile() bool { return IsVolatile(c.Event) && !c.held() }

func (s *State) close(position int) {
	c := s.open[position]
	if c == nil {
		return
	}
	if c.isVolatile() {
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

// Is reports whether a start that names this run is the one that the instance runs for.
func (s *State) Is(run string) bool { return slices.Contains(s.Starts(), run) }

// Starts lists the runs that the instance's starts named. A child that its parent has rewound has two.
func (s *State) Starts() []string {
	if s.Parent == nil {
		return []string{s.FirstRun()}
	}
	return slices.Compact([]string{s.FirstRun(), childRun(s.Parent.Run, s.Parent.Position)})
}

// CreatedAt is the time of the first turn of the first run.
func (s *State) CreatedAt() time.Time {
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

// OpenActivities names the activities that have a dispatched task with no outcome.
func (s *State) OpenActivities() (names []string) {
	for _, c := range s.open {
		if c.Type == events.TaskScheduled && !c.Local {
			names = append(names, c.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Wants reports whether an input is news to this run: not a repeat, and not the outcome of something
// that is closed or belongs to another run.
func (s *State) Wants(input *events.Event) bool {
	switch {
	case s.Ended != nil:
		return false
	case input.Type.IsOutcome():
		open, _ := s.Open(input.Run, input.Ref)
		return open != nil && closes(input.Type, open)
	case input.Type == events.RetryOrdered:
		return true
	case input.Type == events.ExecutionSuspended:
		return s.Suspended == nil
	case input.Type == events.ExecutionResumed:
		return s.Suspended != nil
	case input.Type == events.EventRaised || input.Type == events.UpdateRequested:
		return !s.HasKey(input.Key)
	case input.Type == events.ExecutionCancelRequested:
		return s.cancelled == nil
	default:
		return input.Type == events.ExecutionTerminated
	}
}

// HasKey reports whether one of the instance's recent events had this key.
func (s *State) HasKey(key string) bool { return key != "" && slices.Contains(s.keys, key) }

// Heard lists the keys of the recent events that came from other instances. Those are event ids, and a client's have no dot.
func (s *State) Heard() []string {
	return slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool { return !strings.Contains(key, ".") })
}

func closes(outcome events.Type, command *events.Event) bool {
	switch {
	case IsDelivery(command):
		return outcome == events.Delivered
	case command.Type == events.TimerCreated:
		return outcome == events.TimerFired || outcome == events.TimerRevoked
	case command.Type == events.ChildCreated:
		return outcome == events.ChildCompleted || outcome == events.ChildFailed
	default:
		return outcome == events.TaskCompleted || outcome == events.TaskFailed
	}
}

// IsDelivery reports whether a command is done once another instance has taken it: an event, or a detached start.
func IsDelivery(command *events.Event) bool {
	return command.Type == events.EventSent || command.Detached
}
