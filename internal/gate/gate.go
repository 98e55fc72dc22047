package gate

import (
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

const (
	// stopGrace is how long the task of a run that has ended keeps its place, for its worker to stop it.
	stopGrace = 2 * time.Second
	// slack is how much lateness a rate makes up for. So no second has more than 3% over its share, and one task.
	slack = 30 * time.Millisecond
	// tick is the shortest wait, so that a high rate admits tasks in groups.
	tick = 5 * time.Millisecond
	// maxAdmissions bounds one step.
	maxAdmissions = 500
)

// Memory is what a gate carries from run to run.
type Memory struct {
	Rules events.Gate `json:"rules"`
	breaker
	Queue    []Ticket       `json:"queue,omitempty"`    // in order; some may have left
	Admitted map[string]int `json:"admitted,omitempty"` // ticket numbers, by task
	Stopping []stopping     `json:"stopping,omitempty"` // in order
	Next     time.Time      `json:"next,omitzero"`      // when the rate allows the next task
}

type stopping struct {
	Task  string    `json:"task"`
	Until time.Time `json:"until"`
}

// gate decides who may go. It is pure: signals and the time go in, admissions come out.
type gate struct {
	Memory
	waiting map[string]int // ticket numbers, by task
	now     time.Time
}

func restore(memory Memory) *gate {
	g := &gate{Memory: memory, waiting: map[string]int{}}
	if g.Admitted == nil {
		g.Admitted = map[string]int{}
	}
	if g.State == "" {
		g.State = Closed
	}
	for _, ticket := range g.Queue {
		g.waiting[ticket.Task] = ticket.Number
	}
	return g
}

func (g *gate) memory() Memory {
	g.Queue = slices.DeleteFunc(g.Queue, g.hasLeft)
	return g.Memory
}

func (g *gate) hasLeft(ticket Ticket) bool { return g.waiting[ticket.Task] != ticket.Number }

func (g *gate) hear(now time.Time, s *Signal) {
	if g.now = now; s.Rules != nil {
		g.Rules = *s.Rules
	}
	_, admitted := g.Admitted[s.Task]
	switch s.Op {
	case Ask:
		if s.Number > max(g.waiting[s.Task], g.Admitted[s.Task]) && events.CheckInstanceID(s.Instance) == nil {
			g.release(s.Task)
			g.waiting[s.Task], g.Queue = s.Number, append(g.Queue, s.Ticket)
		}
	case Abandon:
		if delete(g.waiting, s.Task); admitted {
			g.Stopping = append(g.Stopping, stopping{s.Task, now.Add(stopGrace)})
		}
	case Leave:
		g.judge(s, admitted)
		g.release(s.Task)
	case Trip:
		g.enter(Open, s.Reason)
	case Reset:
		g.enter(Closed, "")
	}
}

func (g *gate) release(task string) {
	delete(g.waiting, task)
	delete(g.Admitted, task)
	g.Probes = slices.DeleteFunc(g.Probes, func(probe string) bool { return probe == task })
}

// advance returns the tasks that may go now, and when to ask again even if no signal comes.
func (g *gate) advance(now time.Time) (admissions []Admission, wake time.Time) {
	g.now = now
	sooner := func(t time.Time) {
		if !t.IsZero() && (wake.IsZero() || t.Before(wake)) {
			wake = t
		}
	}
	for len(g.Stopping) > 0 && !g.Stopping[0].Until.After(now) {
		g.release(g.Stopping[0].Task)
		g.Stopping = g.Stopping[1:]
	}
	if len(g.Stopping) > 0 {
		sooner(g.Stopping[0].Until)
	}
	for g.age(); len(g.waiting) > 0 && g.lets() && (g.Rules.AtOnce == 0 || len(g.Admitted) < g.Rules.AtOnce); {
		if len(admissions) == maxAdmissions || g.Rules.PerSecond > 0 && g.Next.After(now) {
			sooner(later(g.Next, now.Add(tick)))
			break
		}
		admissions = append(admissions, g.admit())
	}
	sooner(g.changesAt())
	return admissions, wake
}

func (g *gate) admit() Admission {
	for g.hasLeft(g.Queue[0]) {
		g.Queue = g.Queue[1:]
	}
	ticket := g.Queue[0]
	g.Queue, g.Admitted[ticket.Task] = g.Queue[1:], ticket.Number
	delete(g.waiting, ticket.Task)
	if rate := g.Rules.PerSecond; rate > 0 {
		const longest = 100 * 365 * 24 * time.Hour
		g.Next = later(g.Next, g.now.Add(-slack)).Add(time.Duration(min(float64(time.Second)/rate, float64(longest))))
	}
	if g.State == Probing {
		g.Probes, g.ProbedAt = append(g.Probes, ticket.Task), g.now
	}
	return Admission{ticket, g.State == Probing}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
