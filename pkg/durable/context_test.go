package durable_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
)

func TestSideEffectKeepsItsFirstValue(t *testing.T) {
	region := "eu"
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		return durable.SideEffect(ctx, func() string { return region }), ctx.Sleep(time.Second)
	})

	region = "us"
	run.Evict()

	assert.Equal(t, "eu", run.Output())
}

func TestIDsAndRandomNumbersRepeatOnReplayAndDifferBetweenInstances(t *testing.T) {
	hub := newHub(t, build(func(ctx *durable.Context) (string, error) {
		return fmt.Sprint(ctx.NewID(), " ", ctx.NewID(), " ", ctx.Rand().Uint64(), ctx.Rand().Uint64()), ctx.Sleep(time.Second)
	})...)
	seen := map[string]bool{}

	for range 2 {
		values := strings.Fields(durabletest.Start(hub, subject, 0).Output())
		require.NoError(t, uuid.Validate(values[0]))
		for _, value := range values {
			seen[value] = true
		}
	}

	assert.Len(t, seen, 8)
}

func TestLoggerIsSilentOnReplay(t *testing.T) {
	var log strings.Builder
	hub := newHub(t)
	hub.Logger = slog.New(slog.NewTextHandler(&log, nil))
	hub.Deploy(build(func(ctx *durable.Context) (string, error) {
		logger := ctx.Logger().With("a", 1).WithGroup("g")
		defer logger.Info("leaving")
		logger.Info("before")
		return "", ctx.Sleep(time.Second)
	})...)
	run := durabletest.Start(hub, subject, 0)

	run.Evict()
	run.Output()

	assert.Equal(t, 1, strings.Count(log.String(), "msg=before instance="+run.ID))
	assert.Equal(t, 1, strings.Count(log.String(), "msg=leaving"))
}

// Replay skips a SideEffect's function and a Handle, so what they took from the engine would be missing.
func TestCodeThatReplaySkipsMayNotUseTheEngine(t *testing.T) {
	for name, use := range map[string]func(*durable.Context){
		"activity":    func(ctx *durable.Context) { echo.Start(ctx, "") },
		"event":       func(ctx *durable.Context) { _, _ = ping.Wait(ctx) },
		"branch":      func(ctx *durable.Context) { durable.Go(ctx, ping.Wait) },
		"id":          func(ctx *durable.Context) { ctx.NewID() },
		"random":      func(ctx *durable.Context) { ctx.Rand().Int() },
		"side effect": func(ctx *durable.Context) { durable.SideEffect(ctx, func() int { return 1 }) },
	} {
		t.Run(name, func(t *testing.T) {
			_, run := start(t, func(ctx *durable.Context) (string, error) {
				return durable.SideEffect(ctx, func() string { use(ctx); return "" }), nil
			})
			assert.Contains(t, requirePhase(t, events.Blocked, run).Block.Reason, "SideEffect")

			_, run = start(t, func(ctx *durable.Context) (string, error) {
				policy := everySecond
				policy.Handle = func(error) bool { use(ctx); return true }
				return flaky.WithRetry(policy).Call(ctx, 1)
			})
			assert.Contains(t, requirePhase(t, events.Blocked, run).Block.Reason, "Handle")
		})
	}
}
