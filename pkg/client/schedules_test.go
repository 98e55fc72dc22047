package client_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/schedule"
)

func (w *workshop) saveSchedule(name string, spec schedule.Spec) {
	w.T.Helper()
	_, err := w.Client.SaveSchedule(w.Ctx, name, spec)
	require.NoError(w.T, err)
}

func (w *workshop) untilSchedule(name string, holds func(*schedule.Description) bool) (d *schedule.Description) {
	w.T.Helper()
	w.Until("schedule "+name+" is as expected", func() bool {
		d, _ = w.Client.Schedule(w.Ctx, name)
		return d != nil && holds(d)
	})
	return d
}

func TestEachTickStartsOneInstanceThroughCrashes(t *testing.T) {
	w := newWorkshop(t)
	spec := schedule.Spec{Every: durable.Duration(time.Second), Overlap: schedule.Queue, CatchUp: schedule.All, Orchestration: echo.Name()}
	var d *schedule.Description
	for round := 1; round <= 4; round++ {
		w.saveSchedule("s", spec)
		d = w.untilSchedule("s", func(d *schedule.Description) bool { return d.Started >= round })
		time.Sleep(time.Until(d.Next.Add(time.Duration(round*round) * time.Millisecond))) // the crash comes amid the tick's turns
		w.takeOver()
	}
	d = w.untilSchedule("s", func(now *schedule.Description) bool { return now.Started > d.Started })
	for i, record := range d.Records {
		tick := d.Records[0].Tick.Add(time.Duration(i) * time.Second)
		require.Equal(t, schedule.Record{Tick: tick, Instance: schedule.TickID("s", tick)}, record)
		resultOf(w.Env, echo, record.Instance)
	}
}

func TestAScheduleWithACodecFromSaveToDelete(t *testing.T) {
	codec := codecOf(t, 1)
	w := newWorkshop(t, durable.UseCodec(codec))
	w.useClient(client.WithCodec(codec))
	var leaked atomic.Bool
	tap, err := w.Conn.Subscribe(">", func(msg *nats.Msg) {
		if strings.Contains(string(msg.Data), "top-secret") {
			leaked.Store(true)
		}
	})
	require.NoError(t, err)
	spec, err := schedule.Of(schedule.Spec{Cron: "@yearly", Zone: "Asia/Tokyo"}, echo, "top-secret")
	require.NoError(t, err)
	w.saveSchedule("s", spec)

	id, _, err := w.Client.TriggerSchedule(w.Ctx, "s")
	require.NoError(t, err)
	for range 2 {
		ticks, err := w.Client.BackfillSchedule(w.Ctx, "s", time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2022, 6, 1, 0, 0, 0, 0, time.UTC))
		require.NoError(t, err)
		require.Len(t, ticks, 2)
	}
	d := w.untilSchedule("s", func(d *schedule.Description) bool { return d.SkippedBy[schedule.Duplicate] == 2 })
	assert.Equal(t, 3, d.Started)
	assert.Equal(t, "top-secret", resultOf(w.Env, echo, id))
	assert.Equal(t, "top-secret", resultOf(w.Env, echo, "s-2020-12-31T15:00:00Z"))
	require.NoError(t, tap.Drain()) // a list would wait for it to answer as an index
	listed, err := w.Client.Schedules(w.Ctx)
	require.NoError(t, err)
	assert.Equal(t, []schedule.Summary{d.Summary}, listed)

	_, err = w.Client.DeleteSchedule(w.Ctx, "s")
	require.NoError(t, err)
	_, err = w.Client.Schedule(w.Ctx, "s")
	require.ErrorIs(t, err, client.ErrNoSchedule)
	listed, err = w.Client.Schedules(w.Ctx)
	require.NoError(t, err)
	assert.Empty(t, listed)
	assert.False(t, leaked.Load())
}

func TestADeleteAndASaveThatWaitedForAnOrchestratorLeaveTheSchedule(t *testing.T) {
	w := newWorkshop(t)
	spec := schedule.Spec{Cron: "@yearly", Orchestration: echo.Name()}
	w.saveSchedule("s", spec)
	w.orchestrator.Stop()
	_, _, err := w.Client.TriggerSchedule(w.Ctx, "s")
	require.NoError(t, err)
	_, err = w.Client.DeleteSchedule(w.Ctx, "s")
	require.NoError(t, err)
	spec.Cron = "@monthly"
	w.saveSchedule("s", spec)
	w.takeOver()
	w.untilSchedule("s", func(d *schedule.Description) bool { return d.Cron == "@monthly" })
}
