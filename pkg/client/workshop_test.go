package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

var (
	job  = durable.NewActivity[string, string]("job") // returns its input, unless the workshop says otherwise
	plan = durable.NewOrchestration[string, string]("plan")

	errOutOfOrder = durable.NewError("test.out-of-order", "out of order")
	threeTries    = retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 3}
)

// workshop is a hub whose jobs a test can break, hold and count, each under its input.
type workshop struct {
	*testenv.Env
	config       orchestrator.Config
	bindings     []durable.Binding
	orchestrator *testenv.Process
	worker       *testenv.Process

	mu       sync.Mutex
	broken   map[string]bool
	gates    map[string]chan struct{}
	attempts map[string][]activity.Attempt
	ended    []string
}

func newWorkshop(t *testing.T, bindings ...durable.Binding) *workshop {
	t.Helper()
	t.Parallel()
	w := &workshop{
		Env: testenv.New(t), config: orchestrator.Config{Partitions: 2},
		broken: map[string]bool{}, gates: map[string]chan struct{}{}, attempts: map[string][]activity.Attempt{},
	}
	w.bindings = slices.Concat(orchestrations(), bindings, []durable.Binding{job.Bind(w.runJob)})
	w.orchestrator, w.worker = w.Orchestrator(w.config, w.bindings...), w.Worker(worker.Config{}, w.bindings...)
	return w
}

// runJob ignores its context while it is held, as a call that cannot be taken back does.
func (w *workshop) runJob(ctx context.Context, name string) (string, error) {
	w.mu.Lock()
	gate := w.gates[name]
	w.attempts[name] = append(w.attempts[name], activity.Info(ctx))
	w.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-w.Ctx.Done():
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended = append(w.ended, name); w.broken[name] {
		return "", errOutOfOrder
	}
	return name, nil
}

// breakOnly makes these jobs fail, and mends all others.
func (w *workshop) breakOnly(names ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.broken)
	for _, name := range names {
		w.broken[name] = true
	}
}

func (w *workshop) hold(name string) (release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	gate := make(chan struct{})
	w.gates[name] = gate
	return func() { close(gate) }
}

func (w *workshop) attemptsOf(name string) []activity.Attempt {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.attempts[name])
}

func (w *workshop) untilBegun(name string) {
	w.T.Helper()
	w.Until("job "+name+" has begun", func() bool { return len(w.attemptsOf(name)) > 0 })
}

func (w *workshop) runs() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	counts := map[string]int{}
	for name, attempts := range w.attempts {
		counts[name] = len(attempts)
	}
	return counts
}

func (w *workshop) endedJobs() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.ended)
}

// takeOver replaces the orchestrator as a crash does, so that what follows is a cold replay.
func (w *workshop) takeOver() {
	w.T.Helper()
	w.orchestrator.Crash()
	w.orchestrator = w.Orchestrator(w.config, w.bindings...)
}

// order gives one of the client's orders, such as w.Client.Suspend.
func (w *workshop) order(give func(context.Context, string, string) (client.Receipt, error), id string) {
	w.T.Helper()
	receipt, err := give(w.Ctx, id, "the test says so")
	require.NoError(w.T, err)
	require.True(w.T, receipt.Decided)
}

func (w *workshop) untilPhase(id string, phase events.Phase) (status *events.Status) {
	w.T.Helper()
	w.Until(id+" is "+string(phase), func() bool {
		status, _ = w.Client.Status(w.Ctx, id)
		return status != nil && status.Phase == phase
	})
	return status
}

func (w *workshop) ends(id string, phase events.Phase) *events.Status {
	w.T.Helper()
	status := waitFor(w.Env, id)
	require.Equal(w.T, phase, status.Phase, "%v", status.Error)
	return status
}

func (w *workshop) recorded(id string, kind events.Type) []*events.Event {
	w.T.Helper()
	return testenv.OfType(w.History(id), kind)
}

func (w *workshop) fireTimer(id string, timer *events.Event) {
	w.T.Helper()
	_, err := w.Client.FireTimer(w.Ctx, id, timer.ID())
	require.NoError(w.T, err)
}

// begin starts an orchestration with its zero input, and returns its id.
func begin[In, Out any](w *workshop, o durable.Orchestration[In, Out], options ...client.StartOption) string {
	w.T.Helper()
	return testenv.Start(w.Env, o, *new(In), options...).ID
}

// jobsInTurn calls jobs one after another, and stops at the first that fails.
func jobsInTurn(ctx *durable.Context, names ...string) (all string, _ error) {
	for _, name := range names {
		done, err := job.Call(ctx, name)
		if err != nil {
			return "", fmt.Errorf("job %s: %w", name, err)
		}
		all += done
	}
	return all, nil
}

func planOf(names ...string) durable.Binding {
	return plan.Bind(func(ctx *durable.Context, _ string) (string, error) { return jobsInTurn(ctx, names...) })
}

// flattened keeps only an error's text, as %v does.
func flattened(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("gave up: " + err.Error())
}

func customStatusOf[T any](w *workshop, id string) (value T) {
	w.T.Helper()
	require.NoError(w.T, json.Unmarshal(statusOf(w.Env, id).CustomStatus, &value))
	return value
}
