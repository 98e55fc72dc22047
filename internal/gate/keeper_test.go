package gate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/schedule"
)

func TestAnIdleGateLeavesNothingBehindAndStartsAgain(t *testing.T) {
	w, id := newWorld(t, single), events.GateID(fetch.Name(), "")
	for range 2 {
		w.start("").Output()
		assert.Zero(t, w.Timers(), "its timers are not the user's")
		w.Advance(59 * time.Second)
		require.Equal(t, 1, w.gate().Rules.AtOnce)
		w.Advance(time.Second)
		require.Zero(t, w.gate().Rules.AtOnce)
	}
	// An instance that has only ended would make this start fail.
	_, err := w.StartJSON(events.GateName, "", durabletest.WithID(id))
	require.NoError(t, err)
}

func TestABreakerThatNothingTestsIsForgottenAfterADay(t *testing.T) {
	w := newWorld(t, guarded)
	w.trip()
	w.Advance(23 * time.Hour)
	w.requireState("probing")
	assert.Less(t, len(w.Instance(events.GateID(fetch.Name(), "")).History()), 30, "it sleeps meanwhile")
	w.Advance(2 * time.Hour)
	w.requireState("closed")
}

func TestAStartCannotTakeThePlaceOfAGateOrASchedule(t *testing.T) {
	gateID, scheduleID := events.GateID(fetch.Name(), ""), schedule.InstanceID("nightly")
	parent := durable.NewOrchestration[string, string]("parent")
	w := newWorld(t, single, parent.Bind(func(ctx *durable.Context, name string) (string, error) {
		return durable.NewOrchestration[*int, string](name).WithID(gateID).Call(ctx, nil)
	}))
	id := durabletest.WithID
	for _, c := range []struct {
		name    string
		options []durabletest.StartOption
	}{
		{job.Name(), []durabletest.StartOption{id(gateID)}},
		{job.Name(), []durabletest.StartOption{id(scheduleID)}},
		{job.Name(), []durabletest.StartOption{id("durajet-hidden")}},
		{"durajet-other", []durabletest.StartOption{id("durajet-other/x")}},
		{events.GateName, []durabletest.StartOption{id("mine")}},
		{events.GateName, []durabletest.StartOption{id(scheduleID)}},
		{schedule.Keeper.Name(), []durabletest.StartOption{id(gateID)}},
		{events.GateName, []durabletest.StartOption{id(gateID), durabletest.WithVersion(2)}},
		{events.GateName, []durabletest.StartOption{id(gateID), durabletest.WithStartAt(w.Now().Add(time.Hour))}},
	} {
		_, err := w.StartJSON(c.name, "", c.options...)
		require.ErrorContains(t, err, "the engine's own", c.name)
	}
	for _, name := range []string{job.Name(), events.GateName} {
		_, err := durabletest.Start(w.Hub, parent, name).Result()
		require.ErrorContains(t, err, "the engine's own", name)
	}

	keeper, err := w.StartJSON(events.GateName, `{"admitted": {"nobody": 1}}`, id(gateID))
	require.NoError(t, err)
	keeper.RaiseJSON("durajet-signal", `"nonsense"`)
	w.start("").Output()
	assert.Zero(t, w.Elapsed())
}
