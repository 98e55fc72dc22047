package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

func TestOneStatusExplainsEachKindOfWaiting(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	explains := func(id, why string) {
		t.Helper()
		assert.Regexp(t, `(?m)^why +`+why, durajet(e, "status", id).Expect(0).Out.String())
	}
	parent, changing := durable.NewOrchestration[int, int]("parent"), durable.NewOrchestration[string, string]("changing")
	waiter, signal := durable.NewOrchestration[int, int]("waiter"), durable.NewEvent[int]("go")
	build := func(code func(*durable.Context, string) (string, error)) []durable.Binding {
		return append(bindings(), changing.Bind(code), parent.Bind(waiter.WithID("kid").Call),
			waiter.Bind(func(ctx *durable.Context, _ int) (int, error) { return signal.Wait(ctx) }))
	}
	old := e.Orchestrator(orchestrator.Config{}, build(examples.Greet.Call)...)
	startAs(e, "sleep", `{"until":"2999-01-01T00:00:00Z"}`, "timer")
	startAs(e, "parent", "0", "parent")
	startAs(e, "changing", `"x"`, "changing")
	startAs(e, "flaky", patientlyFlaky, "retry")
	explains("timer", `Waiting for a timer due at 2999-01-01T00:00:00Z`)
	explains("parent", `Waiting for the child waiter named "kid"`)
	e.UntilRecorded("kid", events.ExecutionStarted, 1)
	explains("kid", `Waiting for the event go`)
	explains("changing", `Waiting for the activity greet, which no worker serves`)

	old.Stop()
	explains("timer", `Hub test has no orchestrator`)

	e.Orchestrator(orchestrator.Config{}, build(func(ctx *durable.Context, _ string) (string, error) { return "", ctx.Sleep(1) })...)
	e.Worker(worker.Config{}, bindings()...)
	e.UntilRecorded("retry", events.TimerCreated, 1)
	explains("retry", `Waiting for attempt 2 of 5 of unreliable at \S+ after the error ".*unavailable"`)
	e.UntilRecorded("changing", events.ExecutionBlocked, 1)
	explains("changing", `Blocked: .* at position 2: the history has .*greet`)
}
