package gate_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/retry"
)

type (
	activity = durable.Activity[string, string]
	run      = durabletest.Run[string]
)

var (
	fetch = durable.NewActivity[string, string]("fetch")
	job   = durable.NewOrchestration[string, string]("job")

	errDown = errors.New("down")

	guarded = fetch.WithBreaker(durable.Breaker{})
	single  = fetch.WithLimit(durable.Limit{AtOnce: 1})
	thrice  = retry.Policy{FirstInterval: time.Second, MaxAttempts: 3}
)

func byInput(input string) string { return input }

// world is a hub whose jobs call fetch, which fails as answer says.
type world struct {
	*durabletest.Hub
	t      *testing.T
	answer func(input string) error
}

func newWorld(t *testing.T, a activity, more ...durable.Binding) *world {
	return worldOf(t, a, append(more, job.Bind(a.Call))...)
}

func worldOf(t *testing.T, a activity, bindings ...durable.Binding) *world {
	w := &world{Hub: durabletest.Config{Replays: 2}.New(t, bindings...), t: t}
	w.answerWith(nil)
	durabletest.Fake(w.Hub, a, func(_ context.Context, input string) (string, error) { return input, w.answer(input) })
	return w
}

func (w *world) answerWith(err error) { w.answer = func(string) error { return err } }

// hold leaves each call running until the test ends it.
func (w *world) hold() *world {
	durabletest.Hold(w.Hub, fetch)
	return w
}

func (w *world) start(input string) run { return durabletest.Start(w.Hub, job, input) }

func (w *world) startMany(count int, input string) (runs []run) {
	for range count {
		runs = append(runs, w.start(input))
	}
	return runs
}

func (w *world) calls() []durabletest.Call[string, string] { return durabletest.Calls(w.Hub, fetch) }
func (w *world) gate() durabletest.Gate                    { return w.Gate(fetch.Name(), "") }

func (w *world) requireState(state string) {
	w.t.Helper()
	require.EqualValues(w.t, state, w.gate().State)
}

func (w *world) requireLoad(running, waiting int) {
	w.t.Helper()
	g := w.gate()
	require.Equal(w.t, [2]int{running, waiting}, [2]int{g.Running, g.Waiting}, "running and waiting")
}

// trip opens a default breaker.
func (w *world) trip() []run {
	w.t.Helper()
	w.answerWith(errDown)
	runs := w.startMany(5, "first")
	w.requireState("open")
	return runs
}

func finish(runs []run) {
	for _, r := range runs {
		r.Output()
	}
}
