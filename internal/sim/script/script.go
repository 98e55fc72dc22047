// Package script makes random programs, and is the orchestration that runs them.
package script

import (
	"math/rand/v2"
	"time"

	"github.com/durajet/durajet/pkg/retry"
)

// Op is the sort of a step.
type Op int

// The sorts of step.
const (
	Call Op = iota
	Abandon
	Sleep
	ResetTimer
	Receive
	Race
	Branch
	Child
	Detach
	Send
	Saga
	Record // a side effect, a random number and the custom status
	Patch
	Continue
	Fail
	Bug // a panic or a spin, until a build mends it
	ops
)

// Step is one thing that a program does. Each sort uses a few of the fields.
type Step struct {
	Op       Op
	Must     bool // an error ends the program
	Wait     time.Duration
	Work     Work
	Local    bool
	Guard    Guard
	Policy   *retry.Policy
	Program  int
	Target   string
	Variant  bool
	Branches [][]Step
}

// Guard is what an activity must pass.
type Guard int

// The guards.
const (
	Free Guard = iota
	Limited
	Rated
	Broken
)

// Work is an activity's input, which tells a worker what to make of it.
type Work struct {
	Takes     time.Duration `json:"takes,omitzero"`
	Fails     int           `json:"fails,omitzero"` // how many runs of the call do
	Permanent bool          `json:"permanent,omitzero"`
	Stubborn  bool          `json:"stubborn,omitzero"` // it ignores cancellation
	Digest    uint32        `json:"digest,omitzero"`
}

// Library is the programs of one simulation. A program starts only later ones, so all of them end.
type Library [][]Step

// Dice makes the random choices of one simulation.
type Dice struct{ *rand.Rand }

// OneIn is true once in n times.
func (d Dice) OneIn(n int) bool { return d.IntN(n) == 0 }

// UpTo is a positive duration of at most limit.
func (d Dice) UpTo(limit time.Duration) time.Duration {
	return 1 + time.Duration(d.Int64N(int64(limit)))
}

// Span is a duration on one of the scales that matter to the engine: that of a turn, of a brief timer, or of a lease.
func (d Dice) Span() time.Duration {
	return d.UpTo(Pick(d, 10*time.Millisecond, 500*time.Millisecond, 2*time.Second, 7*time.Second))
}

// Pick returns one of the choices.
func Pick[T any](d Dice, choices ...T) T { return choices[d.IntN(len(choices))] }

type author struct {
	Dice
	ops    []Op
	guards []Guard
	ids    []string
	local  int // one call in so many is
}

const programs = 4

// Write makes a library whose programs name the instances in ids. It leaves out most features, so that the
// others meet often. The last program is trivial.
func Write(d Dice, ids []string) Library {
	a := author{Dice: d, ids: ids, ops: []Op{Call}, guards: []Guard{Free}, local: Pick(d, 1, 3, 1000)}
	for op := range ops {
		if d.OneIn(3) {
			a.ops = append(a.ops, op)
		}
	}
	if d.OneIn(4) {
		guard := Pick(d, Limited, Limited, Rated, Broken, Broken)
		a.guards = append(a.guards, guard, guard)
	}
	library := make(Library, programs)
	for p := range programs - 1 {
		library[p] = a.steps(p, 1+d.IntN(Pick(d, 4, 4, 8)-p), true)
	}
	return library
}

func (a author) steps(program, count int, top bool) []Step {
	steps := make([]Step, count)
	for k := range steps {
		s := &steps[k]
		*s = Step{Op: Pick(a.Dice, a.ops...), Must: a.OneIn(2), Variant: a.OneIn(2), Wait: a.Span(), Target: Pick(a.Dice, a.ids...)}
		if !top && (s.Op == Branch || s.Op == Saga || s.Op == Continue) {
			s.Op = Call
		}
		if a.OneIn(20) {
			s.Wait = a.UpTo(90 * time.Second)
		}
		s.Program = program + 1 + a.IntN(programs-program-1)
		s.Local, s.Guard, s.Policy = a.OneIn(a.local), Pick(a.Dice, a.guards...), a.policy()
		s.Work = Work{Takes: Pick(a.Dice, time.Millisecond, a.Span()), Fails: Pick(a.Dice, 0, 0, 0, 1, 1, 3), Permanent: a.OneIn(8), Stubborn: s.Guard == Free && a.OneIn(3)}
		if s.Op == Branch || s.Op == Saga {
			s.Branches = [][]Step{a.steps(program, 1+a.IntN(2), false), a.steps(program, 1, false)}
		}
	}
	return steps
}

func (a author) policy() *retry.Policy {
	if a.OneIn(2) {
		return nil
	}
	p := &retry.Policy{FirstInterval: a.Span(), MaxAttempts: 1 + a.IntN(3), Park: a.OneIn(4), Jitter: Pick(a.Dice, 0, 0.5)}
	if a.OneIn(5) {
		p.Timeout = a.Span()
	}
	if a.OneIn(5) {
		p.AttemptTimeout = a.Span()
	}
	return p
}
