package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/schedule"
)

func TestAPauseSkipsTicksAndOutlivesASave(t *testing.T) {
	spec := ofKind(minutely("", schedule.All), "quick")
	c := saved(t, spec)
	c.Order(schedule.Order{Pause: true})
	c.hub.Advance(20 * time.Minute)
	c.save(spec)
	c.hub.Jump(20 * time.Minute)
	c.Order(schedule.Order{Resume: true})
	c.hub.Advance(time.Minute)
	c.expect("1-40 paused, 41")
}

func TestAPauseHoldsTheQueueButNotATrigger(t *testing.T) {
	c := saved(t, minutely(schedule.Queue, ""))
	c.hub.Advance(150 * time.Second)
	c.Order(schedule.Order{Pause: true})
	c.Order(schedule.Order{Run: []time.Time{c.hub.Now()}})
	c.drain()
	c.expect("1, 2.5")
	c.Order(schedule.Order{Resume: true})
	c.expect("1, 2.5, 2")
}

// A suspended keeper gets its alarm and then the order, as one does when its orchestrator comes back.
func TestAPauseThatWasSentInAnOutageBeatsItsTicks(t *testing.T) {
	c := saved(t, minutely(schedule.Allow, schedule.All))
	c.Suspend()
	c.hub.Advance(3 * time.Minute)
	c.Order(schedule.Order{Pause: true})
	c.Resume()
	c.expect("1-3 paused")
}

func TestAResumeThatWasSentInAnOutageDoesNotCatchUpThePause(t *testing.T) {
	c := saved(t, minutely(schedule.Allow, schedule.All))
	c.Order(schedule.Order{Pause: true})
	c.Suspend()
	c.hub.Advance(3 * time.Minute)
	c.Order(schedule.Order{Resume: true})
	c.Resume()
	c.expect("1-3 paused")
}

func TestABackfillStartsOnlyTheTicksWithNoInstance(t *testing.T) {
	c := saved(t, ofKind(minutely("", schedule.None), "quick"))
	c.hub.Advance(2 * time.Minute)
	c.hub.Jump(2 * time.Minute)
	c.Order(schedule.Order{Run: []time.Time{c.at(1), c.at(2), c.at(3), c.at(4)}})
	c.expect("1, 2, 3-4 missed, 1-2 already started, 3, 4")
	assert.Equal(t, map[string]string{"schedule": "s", "tick": "2030-01-07T12:03:00Z"}, c.job(3).Status().Tags)
}

func TestOtherTimingHoldsFromTheSaveOn(t *testing.T) {
	spec := ofKind(minutely("", ""), "quick")
	c := saved(t, spec)
	c.hub.Advance(2 * time.Minute)
	for _, cron := range []string{"@yearly", "@hourly", "*/2 * * * *"} {
		spec.Every, spec.Cron = 0, cron
		c.save(spec)
	}
	c.hub.Advance(4 * time.Minute)
	c.expect("1, 2, 4, 6")
	assert.Len(t, c.Recorded(events.TimerCreated), 1+len(c.Recorded(events.TimerFired))+len(c.Recorded(events.TimerCancelled)), "one alarm is left")
}

func TestOtherTimingLosesNoTickThatJitterPutOff(t *testing.T) {
	spec := ofKind(minutely("", ""), "quick")
	spec.Jitter = durable.Duration(30 * time.Second)
	c := saved(t, spec)
	c.hub.Advance(time.Minute)
	c.expect("")
	spec.Every *= 5
	c.save(spec)
	c.hub.Advance(5 * time.Minute)
	c.expect("1, 5")
}

func TestOtherTimingLosesNoTickOfAnOutage(t *testing.T) {
	for catchUp, want := range map[schedule.CatchUp]string{schedule.All: "1, 2, 3, 5", schedule.Latest: "1-2 missed, 3, 5", schedule.None: "1-3 missed, 5"} {
		spec := ofKind(minutely("", catchUp), "quick")
		c := saved(t, spec)
		c.Suspend()
		c.hub.Advance(3 * time.Minute)
		spec.Every *= 5
		c.save(spec)
		c.Resume()
		c.hub.Advance(2 * time.Minute)
		c.expect(want)
	}
}

func TestADeleteEndsTheScheduleAndLeavesItsInstances(t *testing.T) {
	c := saved(t, minutely(schedule.Queue, schedule.All))
	c.hub.Advance(2 * time.Minute)
	c.Order(schedule.Order{Delete: true})
	assert.Equal(t, events.Completed, c.Status().Phase)
	assert.Equal(t, events.Running, c.job(1).Status().Phase)
	assert.Equal(t, 1, durabletest.CustomStatus[schedule.Summary](c).SkippedBy[schedule.Deleted])
	assert.Contains(t, c.log.String(), "reason=deleted from=2030-01-07T12:02:00Z")

	c.hub.Advance(2 * time.Minute)
	c.save(minutely(schedule.Queue, schedule.All))
	c.hub.Advance(time.Minute)
	c.expect("5")
}

func TestASaveRightBehindADeleteIsNotLost(t *testing.T) {
	c := saved(t, minutely("", ""))
	c.Order(schedule.Order{Pause: true})
	for range 20 { // so that each step of a run is once the last
		c.Suspend()
		c.Order(schedule.Order{Delete: true})
		c.save(minutely("", ""))
		c.Resume()
		c.Order(schedule.Order{})
	}
	c.hub.Advance(time.Minute)
	c.expect("1")
}

func TestNonsenseAndAnOperatorsHandOnItsAlarmChangeNothing(t *testing.T) {
	c := saved(t, minutely(schedule.Allow, ""))
	c.RaiseJSON(schedule.Orders.Name(), `"pause"`)
	c.Order(schedule.Order{Save: &schedule.Spec{Cron: "never", Orchestration: "job"}})
	c.FireTimer("next-tick")
	c.CancelTimer("next-tick")
	c.expect("")
	c.hub.Advance(time.Minute)
	c.expect("1")
}
