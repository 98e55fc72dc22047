package schedule_test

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

// Tick 1 runs on through an outage of ticks 2 to 4, and tick 5 is on time.
func TestEveryOverlapPolicyWithEveryCatchUpPolicy(t *testing.T) {
	for overlap, wants := range map[schedule.Overlap]map[schedule.CatchUp]string{
		schedule.Skip:    {schedule.All: "1, 5 overlap, 2, 3, 4", schedule.Latest: "1, 2-3 missed, 4-5 overlap", schedule.None: "1, 2-4 missed, 5 overlap"},
		schedule.Queue:   {schedule.All: "1, 2, 3, 4, 5", schedule.Latest: "1, 2-3 missed, 4, 5", schedule.None: "1, 2-4 missed, 5"},
		schedule.Allow:   {schedule.All: "1, 2, 3, 4, 5", schedule.Latest: "1, 2-3 missed, 4, 5", schedule.None: "1, 2-4 missed, 5"},
		schedule.Replace: {schedule.All: "1, 2, 3, 4, 5", schedule.Latest: "1, 2-3 missed, 4, 5", schedule.None: "1, 2-4 missed, 5"},
	} {
		for catchUp, want := range wants {
			t.Run(string(overlap)+"/"+string(catchUp), func(t *testing.T) {
				c := saved(t, minutely(overlap, catchUp))
				c.hub.Advance(time.Minute)
				c.hub.Jump(3*time.Minute + time.Second)
				c.hub.Deploy(job.Bind(jobCode))
				c.hub.Advance(time.Minute)

				assert.Equal(t, overlap == schedule.Replace, c.job(1).Status().Phase == events.Cancelled)
				if overlap == schedule.Allow {
					c.expect(want)
				} else {
					assert.Len(t, c.Describe().Running, 1)
				}
				if overlap == schedule.Queue {
					assert.Equal(t, 1, c.Describe().Started)
				}
				c.drain()
				c.expect(want)
				assert.Equal(t, 5, c.Describe().Started+c.Describe().Skipped)
			})
		}
	}
}

func TestReplaceWaitsForTheEndAndThenStartsOnlyTheNewest(t *testing.T) {
	c := saved(t, ofKind(minutely(schedule.Replace, ""), "stubborn"))
	c.hub.Advance(4 * time.Minute)
	c.expect("1, 2-3 replaced")
	c.drain()
	c.expect("1, 2-3 replaced, 4")
}

func TestAnyEndOfAnInstanceMakesRoom(t *testing.T) {
	c := saved(t, minutely(schedule.Queue, ""))
	c.hub.Advance(3 * time.Minute)
	c.job(1).Terminate("enough")
	c.job(2).Cancel()
	c.expect("1, 2, 3")
}

func TestATickWithinItsGraceIsNotMissed(t *testing.T) {
	spec := ofKind(minutely("", schedule.None), "quick")
	c := saved(t, spec)
	c.hub.Jump(90 * time.Second)
	c.hub.Jump(61 * time.Second)
	spec.Grace = durable.Duration(50 * time.Second)
	c.save(spec)
	c.hub.Jump(74 * time.Second)
	c.expect("1, 2 missed, 3")
}

func TestJitterSpreadsStartsAndSurvivesASave(t *testing.T) {
	spec := ofKind(minutely("", schedule.None), "quick")
	spec.Jitter = durable.Duration(time.Hour)
	calm, saving := saved(t, spec), saved(t, spec)
	calm.hub.Advance(10*time.Minute + 30*time.Second)
	for range 63 {
		saving.hub.Advance(10 * time.Second)
		saving.save(spec)
	}
	delays := map[time.Duration]bool{}
	for minute := 1; minute <= 10; minute++ {
		began := calm.job(minute).Status().CreatedAt
		assert.WithinRange(t, began, calm.at(minute), calm.at(minute).Add(30*time.Second))
		assert.Equal(t, began, saving.job(minute).Status().CreatedAt)
		delays[began.Sub(calm.at(minute))] = true
	}
	assert.Len(t, delays, 10)
}

func TestADailyScheduleRunsOnceOnTheDaysThatClocksChange(t *testing.T) {
	for day, cron := range map[string]string{"2027-03-14": "30 2 * * *", "2027-11-07": "30 1 * * *"} {
		midnight, err := time.Parse(time.DateOnly, day)
		require.NoError(t, err)
		hub := durabletest.Config{Epoch: midnight, Replays: 1}.New(t, job.Bind(jobCode))
		s := hub.SaveSchedule("s", schedule.Spec{Cron: cron, Zone: "America/New_York", Overlap: schedule.Allow, Orchestration: "job"})
		hub.Advance(24 * time.Hour)
		assert.Equal(t, []int{1, 0}, []int{s.Describe().Started, s.Describe().Skipped}, day)
	}
}

func TestAMillionMissedTicksAreOneRange(t *testing.T) {
	for catchUp, want := range map[schedule.CatchUp]string{schedule.Latest: "1-999999 missed, 1000000", schedule.None: "1-1000000 missed"} {
		spec := minutely("", catchUp)
		if catchUp == schedule.None {
			spec.Every, spec.Cron, spec.Zone = 0, "* * * * *", "UTC"
		}
		c := saved(t, spec)
		c.hub.Jump(1_000_000 * time.Minute)
		c.expect(want)
		assert.Equal(t, 1_000_000, c.Describe().Started+c.Describe().Skipped)
		assert.Equal(t, c.at(1_000_001), c.Describe().Next)
	}
}

func TestCatchingUpAllLosesNoTickToAFullQueue(t *testing.T) {
	c := saved(t, minutely(schedule.Queue, schedule.All))
	c.hub.Jump(1_000_000 * time.Minute)
	for minute := 1; minute <= 3; minute++ {
		durabletest.Raise(c.job(minute), finish, struct{}{})
	}
	c.expect("1, 2, 3, 4")
	queued := c.Describe().Queued
	assert.Equal(t, []time.Time{c.at(5), c.at(4 + schedule.MaxQueue)}, []time.Time{queued[0], queued[len(queued)-1]})

	c.Order(schedule.Order{Pause: true})
	c.expect("1, 2, 3, 4, 1005-1000000 paused")
}

func TestALongCatchUpKeepsItsHistoryShort(t *testing.T) {
	c := saved(t, ofKind(minutely(schedule.Allow, schedule.All), "quick"))
	c.hub.Jump(150 * time.Minute)
	assert.Equal(t, 150, c.Describe().Started)
	assert.Less(t, len(c.History()), 100)
}

func TestAFullQueueRecordsWhatItDrops(t *testing.T) {
	c := saved(t, minutely(schedule.Queue, ""))
	c.hub.Advance(time.Minute)
	var past []time.Time
	for minute := -schedule.MaxQueue; minute < 0; minute++ {
		past = append(past, c.at(minute))
	}
	c.Order(schedule.Order{Run: past})
	c.hub.Advance(3 * time.Minute)
	c.expect("1, 2-4 queue full")
}

func TestStartsDoNotPushSkipsOutOfTheRecordsAndEverySkipIsLogged(t *testing.T) {
	c := saved(t, ofKind(minutely(schedule.Allow, schedule.None), "quick"))
	c.hub.Jump(3 * time.Minute)
	c.hub.Advance((schedule.MaxRecords + 5) * time.Minute)

	records := c.Describe().Records
	require.Len(t, records, schedule.MaxRecords+1)
	ticks, err := records[0].Timing.Ticks()
	require.NoError(t, err)
	skipped, err := ticks.Between(records[0].Tick, records[0].Through)
	require.NoError(t, err)
	assert.Equal(t, []time.Time{c.at(1), c.at(2), c.at(3)}, skipped)
	assert.Contains(t, c.log.String(), `reason=missed from=2030-01-07T12:01:00Z through=2030-01-07T12:02:00Z count=2 timing="@every 1m0s"`)
	assert.Contains(t, c.log.String(), `reason=missed from=2030-01-07T12:03:00Z through=2030-01-07T12:03:00Z count=1`)
}

func TestARefusedInputIsRecordedAndHoldsNothingUp(t *testing.T) {
	spec := minutely("", "")
	spec.Input = []byte(`{"secret": 1}`)
	c := saved(t, spec)
	c.hub.Advance(3 * time.Minute)
	assert.Contains(t, c.Describe().Last.Detail, "input of job")
	assert.NotContains(t, c.log.String(), "input of job")

	c.save(ofKind(spec, "quick"))
	c.hub.Advance(time.Minute)
	c.Order(schedule.Order{Run: []time.Time{c.at(2)}})
	c.expect("1-3 refused, 4, 2")
}
