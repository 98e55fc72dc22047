// Package load puts a workflow engine under load and checks every result. It knows no engine, so that all
// are measured the same way.
package load

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Message is the input and output of every workflow and step: about 100 bytes of JSON.
type Message struct {
	ID  string `json:"id"`
	N   int    `json:"n"`
	Due int64  `json:"due,omitempty"` // Unix nanoseconds
	At  int64  `json:"at,omitempty"`  // Unix nanoseconds, set by Stamp
	Pad string `json:"pad"`
}

// The workflows that an engine must have.
const (
	// Seq5 calls Step five times, each with the result of the one before.
	Seq5 = "seq5"
	// Fan100 calls Step 100 times at once, and adds the N of each result to its own.
	Fan100 = "fan100"
	// Retry3 calls Flaky, and retries it after RetryDelay.
	Retry3 = "retry3"
	// Timer calls Asleep, sleeps until Due, and then runs Stamp as a step.
	Timer = "timer"
)

// The shape of the workflows.
const (
	SeqSteps    = 5
	FanWidth    = 100
	RetryDelay  = 100 * time.Millisecond
	MaxAttempts = 10

	flakyFailures = 2
)

// Engine starts a workflow under the id of its input.
type Engine func(ctx context.Context, workflow string, input Message) (Wait, error)

// Wait returns a workflow's result once the engine's client has it.
type Wait func() (Message, error)

var (
	pad      = strings.Repeat("x", 70)
	wantN    = map[string]int{Seq5: SeqSteps, Fan100: FanWidth, Retry3: flakyFailures + 1, Timer: 1}
	idPrefix = rand.Text()[:4]
	lastID   atomic.Int64
)

// NewMessage returns an input with a new id.
func NewMessage() Message {
	return Message{ID: idPrefix + strconv.FormatInt(lastID.Add(1), 36), Pad: pad}
}

// Start starts a workflow. Its Wait fails unless the result is right.
func (e Engine) Start(ctx context.Context, workflow string, input Message) (Wait, error) {
	wait, err := e(ctx, workflow, input)
	if err != nil {
		return nil, fmt.Errorf("start %s %s: %w", workflow, input.ID, err)
	}
	return func() (Message, error) {
		output, err := wait()
		if err != nil {
			return output, fmt.Errorf("%s %s: %w", workflow, input.ID, err)
		}
		want := input
		want.N, want.At = wantN[workflow], output.At
		if output != want {
			return output, fmt.Errorf("%s %s: wrong result %+v, want %+v", workflow, input.ID, output, want)
		}
		return output, nil
	}, nil
}
