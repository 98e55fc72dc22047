package durable_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
)

func echoThenPing(ctx *durable.Context) (string, error) {
	if _, err := echo.Call(ctx, "first"); err != nil {
		return "", err
	}
	text, _ := ping.Wait(ctx)
	return echo.Call(ctx, text)
}

func TestBuildThatDoesNotFitBlocksUntilOneThatDoes(t *testing.T) {
	for want, unfit := range map[string][]durable.Binding{
		`at position 2: the history has TaskScheduled "echo", the code asked for TimerCreated`:          build(sleeping(time.Second)),
		`at position 2: the history has TaskScheduled "echo", the code asked for TaskScheduled "flaky"`: build(calling(flaky, everySecond, 0)),
		`at position 2: the history has TaskScheduled "echo", the code asked for nothing`:               build(ping.Wait),
		`at position 4: the history has nothing, the code asked for ExecutionCompleted`: build(func(ctx *durable.Context) (string, error) {
			return echo.Call(ctx, "first")
		}),
		`the code panicked: boom`: build(func(ctx *durable.Context) (string, error) {
			_, _ = echo.Call(ctx, "first")
			_, _ = ping.Wait(ctx)
			echo.Start(ctx, "never sent")
			panic("boom")
		}),
		`orchestration "subject" is unknown to this build`: nil,
	} {
		t.Run(want, func(t *testing.T) {
			hub, run := start(t, echoThenPing)
			hub.Deploy(unfit...)

			run.RaiseJSON("ping", `"kept"`)
			run.RaiseJSON("ping", `"spare"`)
			hub.Deploy(unfit...)

			status := requirePhase(t, events.Blocked, run)
			assert.Contains(t, status.Block.String(), want)
			assert.Equal(t, map[string]int{"ping": 2}, status.Unread)
			assert.Equal(t, []string{"ExecutionStarted", "TaskScheduled", "TaskCompleted", "EventRaised", "ExecutionBlocked", "EventRaised"}, run.Types())

			hub.Deploy(build(echoThenPing)...)

			assert.Equal(t, "kept", run.Output())
			assert.Equal(t, map[string]int{"ping": 1}, run.Status().Unread)
		})
	}
}

func TestUnblockedCodeSeesTheTimeOfItsUnblocking(t *testing.T) {
	hub := newHub(t)
	run := durabletest.Start(hub, subject, 0)
	requirePhase(t, events.Blocked, run)

	hub.Advance(time.Hour)
	hub.Deploy(build(func(ctx *durable.Context) (string, error) {
		return ctx.Now().Sub(epoch).String(), ctx.Sleep(time.Second)
	})...)

	assert.Equal(t, "1h0m0s", run.Output())
}

func TestPanicAnywhereBlocksWithItsStack(t *testing.T) {
	policy := everySecond
	policy.Handle = func(error) bool { panic("boom") }
	for name, body := range map[string]code{
		"branch": func(ctx *durable.Context) (string, error) {
			durable.Go(ctx, func(*durable.Context) (string, error) { panic("boom") })
			return ping.Wait(ctx)
		},
		"Handle": calling(flaky, policy, 1),
	} {
		_, run := start(t, body)

		block := requirePhase(t, events.Blocked, run).Block
		assert.Equal(t, "the code panicked: boom", block.Reason, name)
		assert.Contains(t, block.Stack, "blocked_test.go", name)
	}
}

func TestDivergenceShowsWhereTheCodeWas(t *testing.T) {
	hub, run := start(t, echoThenPing)
	hub.Deploy(build(func(ctx *durable.Context) (string, error) { return "", ctx.Sleep(time.Second) })...)

	run.RaiseJSON("ping", "")

	assert.Contains(t, requirePhase(t, events.Blocked, run).Block.Stack, "blocked_test.go")
}

func TestUnboundLocalActivityBlocks(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		return durable.NewActivity[int, string]("unbound").Local().Call(ctx, 0)
	})

	assert.Contains(t, requirePhase(t, events.Blocked, run).Block.Reason, `local activity "unbound" is not bound`)
}

func TestContinuingAsAnotherOrchestrationBlocksHoweverItIsWrapped(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		_ = ctx.Sleep(time.Second)
		_, next := child.ContinueAsNew(0)
		return "", fmt.Errorf("wrapped: %w", next)
	})

	hub.Advance(time.Second)

	assert.Contains(t, requirePhase(t, events.Blocked, run).Block.Reason, "subject cannot continue as child")
}

func TestRunThatIsTooLongBlocksUntilTheLimitIsRaised(t *testing.T) {
	bindings := build(func(ctx *durable.Context) (string, error) {
		for range 10 {
			_, _ = echo.Call(ctx, "")
		}
		return "done", nil
	})
	hub := newHub(t)
	hub.MaxEvents = 9
	hub.Deploy(bindings...)
	run := durabletest.Start(hub, subject, 0)
	assert.Contains(t, requirePhase(t, events.Blocked, run).Block.Reason, "limit of 9 events")

	hub.MaxEvents = 0
	hub.Deploy(bindings...)

	assert.Equal(t, "done", run.Output())
	assert.Len(t, run.Recorded(events.TaskScheduled), 10)
}

func TestEndlessCommandsStopAtTheLimitAndNoneIsSent(t *testing.T) {
	hub := newHub(t)
	hub.MaxEvents = 100
	hub.Deploy(build(func(ctx *durable.Context) (string, error) {
		for {
			echo.Start(ctx, "")
		}
	})...)
	run := durabletest.Start(hub, subject, 0)

	run.Terminate("")

	assert.Equal(t, []string{"ExecutionStarted", "ExecutionBlocked", "ExecutionTerminated"}, run.Types())
}
