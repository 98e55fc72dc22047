// Package spawn is the go statement for hot paths. A new goroutine grows its stack several times on its way
// through a JSON codec, which costs a tenth of a turn; one that is used again has done that already.
//
// Unlike a worker pool, it never queues, recovers or bounds anything.
package spawn

import "time"

const linger = time.Second

var idle = make(chan func())

// Go runs f on a goroutine of its own.
func Go(f func()) {
	select {
	case idle <- f:
	default:
		go work(f)
	}
}

func work(f func()) {
	f()
	// Idle goroutines take work in turn, so each ends after a fixed time, and only those needed come back.
	retirement := time.NewTimer(linger)
	defer retirement.Stop()
	for {
		select {
		case f := <-idle:
			f()
		case <-retirement.C:
			return
		}
	}
}
