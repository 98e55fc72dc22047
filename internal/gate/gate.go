package gate

import (
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

const (
	// stopGrace is how long the task of a run that has ended keeps its place, for its worker to stop it.
	stopGrace = 2 * time.Second
	// tick is the shortest wait, so that a high rate admits tasks in groups.
	tick = 5 * time.Millisecond
	// maxAdmissions bounds the answers of one step.
	maxAdmissions = 500
)

// Memory is what a gate carries from run to run.
type Memory struct {
	Rules  events.Gate `json:"rules"`
	Called time.Time   `json:"called,omitzero"` // when the task that brought the rules was scheduled
	breaker
	pace
	Queue    []Ticket       `json:"queue,omitempty"`    // in order
	Admitted map[string]int `json:"admitted,omitempty"` // ticket numbers, by task
	Stopping []stopping     `json:"stopping,omitempty"` // in order
}

type stopping struct {
	Task  string    `json:"task"`
	Until time.Time `json:"until"`
}

// gate decides who may go. It is pure: signals and the time go in, admissions come out.
type gate struct {
	Memory
	queue
	turnedAway []Admission // for advance to return
	now        time.Time
}

func restore(memory Memory) *gate {
	g := &gate{Memory: memory, queue: queue{waiting: map[string]*Ticket{}}}
	if g.Admitted == nil {
		g.Admitted = map[string]int{}
	}
	if g.State == "" {
		g.State = Closed
	}
	for _, ticket := range g.Queue {
		g.push(ticket)
	}
	g.Queue = nil
	return g
}

func (g *gate) memory() Memory {
	memory := g.Memory
	memory.Queue = g.tickets()
	return memory
}

func (g *gate) hear(now time.Time, s *Signal) {
	// A task from before a deploy can fail, or come back, long after it.
	if g.now = now; s.Rules != nil && !s.Called.Before(g.Called) {
		g.Rules, g.Called = *s.Rules, s.Called
	}
	_, admitted := g.Admitted[s.Task]
	switch s.Op {
	case Ask:
		g.ask(s.Ticket)
	case Abandon:
		if g.remove(s.Task); admitted {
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

func (g *gate) ask(ticket Ticket) {
	known := g.waiting[ticket.Task]
	if known != nil && ticket.Number <= known.Number || ticket.Number <= g.Admitted[ticket.Task] || events.CheckInstanceID(ticket.Instance) != nil {
		return
	}
	if g.release(ticket.Task); g.bytes+len(g.Admitted)*admittedBytes+ticket.size() > maxQueueBytes {
		g.turnedAway = append(g.turnedAway, Admission{Ticket: ticket, Refusal: Full})
		return
	}
	g.push(ticket)
}

func (g *gate) release(task string) {
	g.remove(task)
	delete(g.Admitted, task)
	g.Probes = slices.DeleteFunc(g.Probes, func(probe string) bool { return probe == task })
}

// advance returns the answers that are due now, and when to ask again even if no signal comes.
func (g *gate) advance(now time.Time) (admissions []Admission, wake time.Time) {
	g.now, admissions, g.turnedAway = now, g.turnedAway, nil
	for len(g.Stopping) > 0 && !g.Stopping[0].Until.After(now) {
		g.release(g.Stopping[0].Task)
		g.Stopping = g.Stopping[1:]
	}
	if len(g.Stopping) > 0 {
		wake = g.Stopping[0].Until
	}
	for t := g.urgent(); t != nil && t.By.Before(now) && len(admissions) < maxAdmissions; t = g.urgent() {
		g.remove(t.Task)
		admissions = append(admissions, Admission{Ticket: *t, Refusal: Late})
	}
	g.forget(now)
	behind := false
	for g.age(); !behind && len(g.waiting) > 0 && g.lets() && (g.Rules.AtOnce == 0 || len(g.Admitted) < g.Rules.AtOnce); {
		next := g.next(g.Rules.PerSecond)
		if behind = len(admissions) >= maxAdmissions || next.After(now); behind {
			wake = sooner(wake, later(next, now.Add(tick)))
		} else {
			admissions = append(admissions, g.admit())
		}
	}
	g.Behind = behind
	if t := g.urgent(); t != nil {
		wake = sooner(wake, later(t.By, now).Add(tick))
	}
	return admissions, sooner(wake, g.changesAt())
}

func (g *gate) admit() Admission {
	ticket := g.pop()
	g.Admitted[ticket.Task] = ticket.Number
	g.count(g.now, g.Rules.PerSecond)
	if g.State == Probing {
		g.Probes, g.ProbedAt = append(g.Probes, ticket.Task), g.now
	}
	return Admission{Ticket: ticket, Probe: g.Holds()}
}
