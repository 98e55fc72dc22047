package load

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

var (
	errFlaky = errors.New("flaky")
	attempts sync.Map // id to *atomic.Int32

	// What the driver waits to hear about each id, as a func() to call once.
	onAsleep, onAwake sync.Map
)

// Step is the trivial activity.
func Step(m Message) (Message, error) {
	m.N++
	return m, nil
}

// Flaky fails twice for each id, and then returns the number of the attempt. It counts for itself, so that
// an engine that makes too few attempts is found out.
func Flaky(m Message) (Message, error) {
	count, _ := attempts.LoadOrStore(m.ID, new(atomic.Int32))
	if m.N = int(count.(*atomic.Int32).Add(1)); m.N <= flakyFailures {
		return Message{}, errFlaky
	}
	attempts.Delete(m.ID)
	return m, nil
}

// Stamp is the step after a timer. It notes the time.
func Stamp(m Message) (Message, error) {
	m.At = time.Now().UnixNano()
	Awake(m.ID)
	return Step(m)
}

// Asleep tells the driver that a workflow has reached its sleep. A repeat, as on replay, does nothing.
func Asleep(id string) { notify(&onAsleep, id) }

// Awake tells the driver that a workflow has woken. It is for an engine that runs Stamp in another process.
func Awake(id string) { notify(&onAwake, id) }

func notify(listeners *sync.Map, id string) {
	if listener, ok := listeners.LoadAndDelete(id); ok {
		listener.(func())()
	}
}

func expect(listeners *sync.Map, id string) <-chan struct{} {
	heard := make(chan struct{})
	listeners.Store(id, func() { close(heard) })
	return heard
}
