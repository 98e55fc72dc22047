package sim

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/durable"
)

type fault int

const (
	crash    fault = iota
	freeze         // past a lease, so that a partition has two owners
	usurp          // a second owner begins while the first is well
	loss           // of a message or its answer
	echo           // a message comes twice
	stall          // a message takes seconds
	drift          // clocks are seconds apart
	lag            // a message takes tens of milliseconds
	eviction       // from the cache
	handover       // an orderly one
	overflow       // a local activity finds its queue full
	faults
)

var faultNames = [faults]string{"crash", "freeze", "usurp", "loss", "echo", "stall", "drift", "lag", "eviction", "handover", "overflow"}

// weather is the faults of one simulation.
type weather struct {
	odds   [faults]int           // one chance in so many; zero for never
	from   [faults]time.Duration // so that not all are spent on the first turns
	struck [faults]int
	calm   bool // the faults have stopped
	skew   time.Duration
}

func forecast(d script.Dice) (w weather) {
	for f := range faults {
		if d.OneIn(2) {
			w.odds[f], w.from[f] = script.Pick(d, 15, 50, 150), d.Span()
		}
	}
	if d.OneIn(5) { // under which every activity must run exactly once
		clear(w.odds[:lag])
	}
	w.odds[overflow] = script.Pick(d, 0, 0, 4)
	w.odds[eviction] = script.Pick(d, 0, 1, 3)
	if w.skew = script.Pick(d, 0, 0, 250*time.Millisecond); w.odds[drift] > 0 && d.OneIn(4) {
		w.skew, w.struck[drift] = 5*time.Second, 1
	}
	return w
}

// maxStrikes bounds each kind of fault that costs much time.
const maxStrikes = 8

func (w *world) strikes(f fault) bool {
	if w.calm || w.odds[f] == 0 || w.elapsed < w.from[f] || w.struck[f] >= maxStrikes && f != lag && f != eviction || !w.OneIn(w.odds[f]) {
		return false
	}
	w.struck[f]++
	return true
}

func (w *weather) spared(kinds ...fault) bool {
	return !slices.ContainsFunc(kinds, func(f fault) bool { return w.struck[f] > 0 })
}

func (w *world) latency() time.Duration {
	switch {
	case w.strikes(stall):
		return w.UpTo(6 * time.Second)
	case w.strikes(lag):
		return w.UpTo(50 * time.Millisecond)
	default:
		return w.UpTo(time.Millisecond)
	}
}

// tempt comes before and after each thing that a fiber does to the world, so a fault can fall between any two.
func (p *process) tempt() {
	if p.upset() {
		p.sleep(0)
	}
}

// upset reports whether the process has crashed or frozen just now.
func (p *process) upset() bool {
	switch {
	case p.strikes(crash):
		p.crash()
		return true
	case p.strikes(freeze):
		span := p.UpTo(script.Pick(p.Dice, 4*time.Second, 20*time.Second))
		p.logf("%s freezes for %v", p.name, span)
		p.thaw = p.elapsed + span
		p.after(pingTimeout, p.reconcile)
		return true
	case p.strikes(usurp):
		p.assign(p.IntN(len(p.leases)))
	case p.strikes(handover):
		p.leases[p.IntN(len(p.leases))].holder.stop()
	}
	return false
}

// haunt strikes processes that are idle too.
func (w *world) haunt() {
	if w.calm {
		return
	}
	if p := script.Pick(w.Dice, w.processes...); !p.frozen() {
		p.upset()
	}
	w.after(w.UpTo(time.Second), w.haunt)
}

func (p *process) crash() {
	p.logf("%s crashes", p.name)
	p.dead = true
	p.processes[slices.Index(p.processes, p)] = p.launch(p.engine != nil)
	p.judge.Gone(p.name)
	p.after(p.Span(), p.reconcile)
}

func (w *world) launch(orchestrator bool) *process {
	w.launched++
	p := &process{
		world: w, name: fmt.Sprint("worker-", w.launched), gates: new(gate.Views),
		attempts: map[string]*attemptRun{}, aborted: map[string]bool{},
	}
	if w.skew > 0 {
		p.skew = w.UpTo(2*w.skew) - w.skew
	}
	if orchestrator {
		p.name, p.mended = fmt.Sprint("orchestrator-", w.launched), w.deployed || w.OneIn(3)
		p.engine = &instance.Process{Registry: w.registry(p.mended), Log: silent}
		p.gates = &p.engine.Gates
	}
	w.logf("%s starts, with its clock %v off (mended: %v)", p.name, p.skew, p.mended)
	return p
}

var silent = slog.New(slog.DiscardHandler)

func (w *world) registry(mended bool) *durable.Registry {
	build := script.Build{Library: w.library, Mended: mended, Spin: func() { w.spinning = true }, Entropy: w.Uint32}
	registry, err := durable.NewRegistry(silent, instance.WithBuiltIns(build.Bindings())...)
	if err != nil {
		panic(err)
	}
	return registry
}

// pick returns an orchestrator or a worker that is awake, or nil.
func (w *world) pick(orchestrator bool) *process {
	for k, first := 0, w.IntN(len(w.processes)); k < len(w.processes); k++ {
		if p := w.processes[(first+k)%len(w.processes)]; (p.engine != nil) == orchestrator && !p.frozen() {
			return p
		}
	}
	return nil
}
