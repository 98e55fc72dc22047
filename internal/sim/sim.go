// Package sim runs the production turn logic in a simulated hub, with random programs and random faults.
// One thing happens at a time and a seed makes every choice, so a seed reproduces its run. Package check
// judges what happens.
package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/memstore"
	"github.com/durajet/durajet/internal/sim/check"
	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/events"
)

const (
	// patience is how long the hub has to come to rest once the faults have stopped.
	patience = 30 * time.Minute
	// maxPlanned bounds the work of a run that goes round in circles.
	maxPlanned = 2_000_000
	maxRounds  = 100
)

// world is a hub, its processes and its people.
type world struct {
	script.Dice
	clock
	weather
	clients
	library script.Library
	judge   *check.Judge
	trace   io.Writer

	store     memstore.Store
	leases    []*lease  // of the partitions, and then the router
	table     hub.Table // for its Deposed
	buckets   []*bucket
	routed    int    // the intake has reached the inbox up to here
	revision  uint64 // of the latest task or timer record
	unsettled int    // tasks

	processes  []*process
	partitions []*partition
	launched   int
	deployed   bool // every new orchestrator has the mended build
	handedOver bool
	vacant     bool // a lease waits for an orchestrator to thaw
	spinning   bool
}

// Result is what became of a seed.
type Result struct {
	Seed uint64
	// Violation is the first that a checker found, or nil.
	Violation *check.Violation
	// Counts says how often each fault struck, and each type of event was stored.
	Counts map[string]int
}

// Run simulates a seed. If trace is not nil, it writes there all that happens.
func Run(seed uint64, trace io.Writer) Result {
	w := &world{Dice: script.Dice{Rand: rand.New(rand.NewPCG(seed, 0))}, trace: trace}
	w.ids = []string{"a", "b", "c"}[:script.Pick(w.Dice, 1, 1, 2, 2, 3)]
	w.weather, w.library = forecast(w.Dice), script.Write(w.Dice, w.ids)
	w.judge = check.NewJudge(w.now, w.skew, w.registry(true))
	w.live()
	result := Result{seed, w.judge.Violation, w.judge.Counts}
	for f, count := range w.struck {
		result.Counts[faultNames[f]] = count
	}
	w.dissolve()
	return result
}

func (w *world) live() {
	defer w.failOnPanic()
	for range 1 + w.IntN(2) {
		w.leases, w.buckets = append(w.leases, new(lease)), append(w.buckets, &bucket{pins: map[string]bool{}})
	}
	w.leases = append(w.leases, new(lease))
	w.processes = []*process{w.launch(true), w.launch(true), w.launch(false), w.launch(false)}
	w.reconcile()
	w.planClients()
	w.haunt()
	w.runFor(script.Pick(w.Dice, 8*time.Second, 15*time.Second, 30*time.Second))

	w.logf("the faults stop")
	w.calm = true
	w.runFor(15 * time.Second) // what people had planned is done by then
	for round := 0; w.comeToRest() && w.help(); round++ {
		if round == maxRounds {
			w.judge.Fail(check.Ends, "instances still wait after %d rounds of help", round)
		}
	}
	w.judge.Finish()
}

func (w *world) runFor(d time.Duration) {
	for end := w.elapsed + d; w.judge.Violation == nil && w.step(end); {
		if w.planned > maxPlanned {
			w.judge.Fail(check.Ends, "the hub goes round in circles")
		}
	}
}

// comeToRest runs until every instance has ended or waits for a person, and reports whether all is well.
func (w *world) comeToRest() bool {
	for wait, began := time.Second, w.elapsed; w.judge.Violation == nil; wait += wait / 2 {
		w.runFor(wait)
		complaint := w.judge.Restless()
		if complaint == nil {
			complaint = w.backlog()
		}
		if complaint == nil {
			break
		}
		if w.elapsed-began > patience {
			w.judge.Fail(complaint.Checker, "%v after the faults stopped, %s", patience, complaint.Text)
		}
	}
	return w.judge.Violation == nil
}

// backlog complains of a message that is not dealt with.
func (w *world) backlog() *check.Violation {
	for number, l := range w.leases {
		if l.saved.Cursor < uint64(len(l.messages)) {
			return &check.Violation{Checker: check.Isolated, Text: fmt.Sprintf("message %d holds up lease %d", l.saved.Cursor+1, number)}
		}
	}
	if w.unsettled > 0 {
		return &check.Violation{Checker: check.Isolated, Text: "a task is still in its queue"}
	}
	return nil
}

// help does what the instances wait for, and reports whether any had not ended.
func (w *world) help() bool {
	waits := w.judge.Waits()
	for _, wait := range waits {
		switch wait.For {
		case check.Build:
			w.deploy()
		case check.Resume:
			order(events.ExecutionResumed)(w, wait.Instance)
		case check.Operator:
			w.orderRetries(wait.Instance, events.RetryGiveUp)
		case check.Note:
			w.raise(wait.Instance)
		case check.Others:
		}
	}
	if len(waits) > 0 {
		return true
	}
	// A breaker that is left with no task to probe with would last for a day.
	gates := w.judge.Gates()
	for _, id := range gates {
		w.toIntake(mail.Message{Type: events.EventRaised, Instance: id, Data: events.Data{Name: gate.Signals.Name(), Input: payload(gate.Signal{Op: gate.Reset})}})
	}
	if w.runFor(3 * time.Minute); len(w.judge.Gates()) > 0 {
		w.judge.Fail(check.Ends, "with no task left, %v has not ended", w.judge.Gates())
	}
	return false
}

// deploy replaces the orchestrators that have the build with bugs.
func (w *world) deploy() {
	if w.deployed {
		return
	}
	w.deployed = true
	w.struck[crash]++
	for _, p := range slices.Clone(w.processes) {
		if p.engine != nil {
			p.crash()
		}
	}
}

func (w *world) dissolve() {
	w.trace = nil
	for _, f := range w.fibers {
		f.stop()
	}
	for _, p := range w.partitions {
		for _, i := range p.residents {
			i.Forget()
		}
	}
}
