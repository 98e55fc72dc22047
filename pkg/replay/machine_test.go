package replay_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// These give the machine inputs that no working hub would: a timer too early, or none long after its time.

var noon = time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC)

// sleeper returns a machine, loaded from its history, whose code sleeps for an hour and returns the time.
func sleeper(t *testing.T) *replay.Machine {
	registry, err := durable.NewRegistry(slog.Default(),
		durable.NewOrchestration[int, time.Time]("sleeper").Bind(func(ctx *durable.Context, _ int) (time.Time, error) {
			err := ctx.Sleep(time.Hour)
			return ctx.Now(), err
		}))
	require.NoError(t, err)
	options := replay.Options{Catalog: registry}
	first := replay.New(options)
	defer first.Close()
	first.Step(noon, &events.Event{Type: events.ExecutionStarted, Run: "run", Data: events.Data{Name: "sleeper"}})
	stored := first.TakeEvents()
	state, err := replay.Fold(stored, first.Events)
	require.NoError(t, err)
	m := replay.Resume(options, state, stored)
	t.Cleanup(m.Close)
	return m
}

func TestOnlyARecordedFiringCompletesATimer(t *testing.T) {
	m := sleeper(t)

	m.Step(noon.Add(24*time.Hour), event(events.EventRaised, 0))

	assert.Equal(t, events.Running, m.Phase())
}

func TestAfterATimerTheClockIsAtLeastItsTime(t *testing.T) {
	m := sleeper(t)

	m.Step(noon.Add(-24*time.Hour), event(events.TimerFired, 2))

	assert.JSONEq(t, `"2030-01-07T13:00:00Z"`, string(m.Status().Output))
}

func TestFiringOfACancelledTimerIsNotWanted(t *testing.T) {
	state := fold(t, event(events.TimerCreated, 0), event(events.TimerCancelled, 2))

	assert.False(t, state.Wants(event(events.TimerFired, 2)))
}
