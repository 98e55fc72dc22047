package sim

import (
	"container/heap"
	"iter"
	"runtime/debug"
	"time"
)

var dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// clock runs everything, one thing at a time, in the order of simulated time.
type clock struct {
	elapsed time.Duration
	agenda  agenda
	planned int

	current      *fiber
	fibers, idle []*fiber
}

type appointment struct {
	at      time.Duration
	order   int
	process *process // nil for what happens in NATS or on the wire
	do      func()
}

type agenda []*appointment

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}
func (a *agenda) Push(x any) { *a = append(*a, x.(*appointment)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

// now is the true time, which the NATS server also has.
func (c *clock) now() time.Time { return dawn.Add(c.elapsed) }

func (c *clock) after(d time.Duration, do func()) { c.plan(nil, d, do) }

func (c *clock) plan(p *process, d time.Duration, do func()) {
	c.planned++
	heap.Push(&c.agenda, &appointment{c.elapsed + max(d, 0), c.planned, p, do})
}

// step does the next thing, if there is one by a time.
func (c *clock) step(by time.Duration) bool {
	if len(c.agenda) == 0 || c.agenda[0].at > by {
		c.elapsed = by
		return false
	}
	next := heap.Pop(&c.agenda).(*appointment)
	switch c.elapsed = next.at; {
	case next.process != nil && next.process.dead:
	case next.process != nil && next.process.frozen():
		c.plan(next.process, next.process.thaw-c.elapsed, next.do)
	default:
		next.do()
	}
	return true
}

// fiber is a goroutine of a simulated process. It runs only when the clock resumes it.
type fiber struct {
	job    func()
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

// halt unwinds a fiber when the simulation is over.
type halt struct{}

// start runs job until it first waits. Fibers are used again, because growing a stack is slow.
func (w *world) start(job func()) {
	if len(w.idle) == 0 {
		f := new(fiber)
		f.resume, f.stop = iter.Pull(func(yield func(struct{}) bool) {
			defer w.failOnPanic()
			for f.yield = yield; ; w.park() {
				f.job()
				w.idle = append(w.idle, f)
			}
		})
		w.fibers, w.idle = append(w.fibers, f), append(w.idle, f)
	}
	f := w.idle[len(w.idle)-1]
	w.idle, f.job = w.idle[:len(w.idle)-1], job
	w.run(f)
}

func (w *world) failOnPanic() {
	if value := recover(); value != nil && value != (halt{}) {
		w.judge.Fail("panic", "%v\n%s", value, debug.Stack())
	}
}

func (c *clock) run(f *fiber) {
	c.current = f
	f.resume()
}

func (c *clock) park() {
	if !c.current.yield(struct{}{}) {
		panic(halt{})
	}
}
