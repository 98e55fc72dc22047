package ui

import (
	"sync/atomic"
	"time"
)

// A memo lasts a second, or this many times as long as it took to compute.
const memoFactor = 10

// memo is an answer about a whole hub, which all pages share for a moment.
type memo[T any] struct {
	kept atomic.Pointer[remembered[T]]
}

type remembered[T any] struct {
	value   T
	expires time.Time
}

func (m *memo[T]) get(compute func() (T, error)) (T, error) {
	began, last := time.Now(), m.kept.Load()
	if last != nil && began.Before(last.expires) {
		return last.value, nil
	}
	fresh, err := compute()
	if err == nil { // the swap fails if an action has outdated it meanwhile
		m.kept.CompareAndSwap(last, &remembered[T]{fresh, time.Now().Add(max(time.Second, memoFactor*time.Since(began)))})
	}
	return fresh, err
}

// forget lets the next page see what an action has changed.
func (m *memo[T]) forget() { m.kept.Store(new(remembered[T])) }
