package stream

import (
	"context"
	"time"
)

// insistEvery is how long a request may go unanswered before it is made again.
const insistEvery = 1500 * time.Millisecond

// insist makes a call that is safe to repeat, and again while none has returned, until ctx ends. A cluster
// drops without a word what comes while it has no leader, or goes to a server that has just died. The earlier
// calls stay open, in case the server is only slow.
func insist[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		value T
		err   error
	}
	first := make(chan answer, 1)
	for {
		go func() {
			value, err := call(ctx)
			select {
			case first <- answer{value, err}:
			default:
			}
		}()
		select {
		case a := <-first:
			return a.value, a.err
		case <-time.After(insistEvery):
		}
	}
}
