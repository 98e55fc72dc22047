package orchestrator_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/schedule"
)

func TestEachTickStartsOneInstanceHoweverOftenTheScheduleIsSaved(t *testing.T) {
	r := newRig(t)
	r.Orchestrator(small, basics(new(atomic.Int32))...)
	spec, err := schedule.Of(schedule.Spec{Every: durable.Duration(time.Second), Overlap: schedule.Queue, CatchUp: schedule.All}, nap, time.Millisecond)
	require.NoError(t, err)
	var described *schedule.Description
	r.Until("three ticks have started", func() bool {
		_, err := r.Client.SaveSchedule(r.Ctx, "often", spec)
		require.NoError(t, err)
		described, err = r.Client.Schedule(r.Ctx, "often")
		require.NoError(t, err)
		return described.Started >= 3
	})
	for i, record := range described.Records {
		tick := described.Records[0].Tick.Add(time.Duration(i) * time.Second)
		require.Equal(t, schedule.Record{Tick: tick, Instance: schedule.TickID("often", tick)}, record)
	}
	_, err = r.Client.DeleteSchedule(r.Ctx, "often")
	require.NoError(t, err)
	_, err = r.Client.Schedule(r.Ctx, "often")
	require.ErrorIs(t, err, client.ErrNoSchedule)
}
