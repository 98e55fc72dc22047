// Package spawn is the go statement for hot paths. A new goroutine grows its stack several times on its way
// through a JSON codec, which costs a tenth of a turn; one that is used again has done that already.
//
// Unlike a worker pool, it never queues, recovers or bounds anything.
package spawn

import (
	"sync/atomic"
	"time"
)

const linger = time.Second

var (
	idle     = make(chan func()) // nil retires its receiver
	living   atomic.Int64
	retiring atomic.Bool
)

// Go runs f on a goroutine of its own.
func Go(f func()) {
	select {
	case idle <- f:
	default:
		go work(f)
	}
}

func work(f func()) {
	living.Add(1)
	defer living.Add(-1) // f may call runtime.Goexit
	keepRetiring()
	for ; f != nil; f = <-idle {
		GrowStack() // the collector shrinks the stacks of those that wait
		f()
	}
}

// keepRetiring ends the idle goroutines once a second, so only those that are needed come back. One timer
// for all is much cheaper than a select with a timer in each.
func keepRetiring() {
	if living.Load() == 0 || !retiring.CompareAndSwap(false, true) {
		return
	}
	time.AfterFunc(linger, func() {
		for waiting := true; waiting; {
			select {
			case idle <- nil:
			default:
				waiting = false
			}
		}
		retiring.Store(false)
		keepRetiring()
	})
}
