package examples_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
)

const day = 24 * time.Hour

func TestSleepReportsWhenItWasDueAndWhenItWoke(t *testing.T) {
	for input, due := range map[string]string{
		`{"for": "2s"}`:                          "2030-01-07T12:00:02Z",
		`{"for": "0s"}`:                          "2030-01-07T12:00:00Z",
		`{"until": "2040-01-01T09:00:00+09:00"}`: "2040-01-01T00:00:00Z",
	} {
		hub, sleep := start(t, "sleep", input, holding(examples.WallClock))
		hub.Advance(10 * 365 * day)

		durabletest.LastCall(hub, examples.WallClock).Complete(time.Date(2041, 1, 1, 0, 0, 0, 0, time.UTC))

		assertOutput(t, `{"due": "`+due+`", "woke": "2041-01-01T00:00:00Z"}`, sleep)
	}
}

func TestApprovalEndsWithTheAnswerAndCancelsItsDeadline(t *testing.T) {
	for _, answer := range []string{"true", "false"} {
		hub, approval := start(t, "approval", `{"deadline": "168h"}`)
		hub.Advance(6 * day)

		approval.RaiseJSON("approved", `"maybe"`)
		approval.RaiseJSON("Approved", answer)

		assert.Zero(t, hub.Timers())
		assertOutput(t, `{"approved": `+answer+`, "expired": false}`, approval)
	}
}

func TestApprovalExpiresAtItsDeadline(t *testing.T) {
	hub, approval := start(t, "approval", `{"deadline": "168h"}`)

	assertOutput(t, `{"approved": false, "expired": true}`, approval)
	assert.Equal(t, 7*day, hub.Elapsed())
}

func TestTimeoutReturnsWorkThatIsInTime(t *testing.T) {
	hub, timeout := start(t, "timeout", `{"takes": "0s"}`)

	assertOutput(t, `{"text": "today's report", "timedOut": false}`, timeout)
	assert.Zero(t, hub.Elapsed())
}

func TestTimeoutFallsBackWhileTheWorkHangs(t *testing.T) {
	hub, timeout := start(t, "timeout", `{"takes": "24h"}`, holding(examples.BuildReport))

	hub.Advance(30 * time.Minute)
	work := durabletest.LastCall(hub, examples.BuildReport)
	work.Complete(examples.Report{Text: "late"})

	assertOutput(t, `{"text": "yesterday's report", "timedOut": true}`, timeout)
	assert.True(t, work.Cancelled())
	assert.Empty(t, timeout.Recorded(events.TaskCompleted))
}

func TestMonitorPollsLessAndLessOften(t *testing.T) {
	_, monitor := start(t, "monitor", `{"polls": 9}`)

	assertOutput(t, `{"polls": 9, "timedOut": false}`, monitor)
	assert.Equal(t, seconds(30, 45, 67.5, 101.25, 151.875, 227.8125, 300, 300), monitor.Waits())
}

func TestMonitorGivesUpAtItsDeadline(t *testing.T) {
	hub, monitor := start(t, "monitor", `{"polls": 1000}`)

	assertOutput(t, `{"polls": 52, "timedOut": true}`, monitor)
	assert.Equal(t, 4*time.Hour, hub.Elapsed())
}

func TestScheduledRunsAtItsInstantOrAtOnce(t *testing.T) {
	for at, wait := range map[string]time.Duration{"2030-01-08T00:00:00Z": 12 * time.Hour, "2020-01-01T00:00:00Z": 0} {
		hub, scheduled := start(t, "scheduled", `{"at": "`+at+`"}`)

		assertOutput(t, `"ran the job of `+at+`"`, scheduled)
		assert.Equal(t, wait, hub.Elapsed())
	}
}

func TestCronKeepsItsZonesTimeAndSkipsTheWeekend(t *testing.T) {
	_, cron := start(t, "cron", `{"schedule": "0 9 * * MON-FRI", "zone": "Asia/Tokyo", "runs": 5}`)

	assertOutput(t, `"ran the job of 2030-01-14T09:00:00+09:00"`, cron)
	assert.Equal(t, 5, cron.Runs())
}

func TestEndlessCronKeepsAShortHistoryAndCanBeCancelled(t *testing.T) {
	hub, cron := start(t, "cron", `{"schedule": "@daily"}`)

	hub.Advance(100 * day)
	assert.Equal(t, 101, cron.Runs())
	assert.Equal(t, []string{"ExecutionStarted", "TimerCreated"}, cron.Types())

	cron.Cancel()
	assert.Equal(t, events.Cancelled, cron.Status().Phase)
}

func TestRemindersFollowOneAnother(t *testing.T) {
	hub, reminders := start(t, "reminders", `{"to": "ann", "text": "hi", "followUps": [{"after": "1s", "text": "still there?"}, {"after": "5s", "text": "last call"}]}`)

	assertOutput(t, `3`, reminders)
	assert.Equal(t, seconds(1, 5), reminders.Waits())
	assert.Equal(t, examples.Notice{To: "ann", Text: "last call"}, durabletest.LastCall(hub, examples.Notify).Input)
}

func TestLongWaitGoesByWeeksAndEndsOnTime(t *testing.T) {
	hub, wait := start(t, "long-wait", `{"for": "720h"}`)

	assertOutput(t, `"ran the job of 2030-02-06T12:00:00Z"`, wait)
	assert.Equal(t, 5, wait.Runs())
	assert.Equal(t, 30*day, hub.Elapsed())
}
