package examples_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/schedule"
)

func Example_namedTimer() {
	ctx, hub, stop := demo(nil)
	defer stop()
	run := must(client.Start(ctx, hub, examples.Session, examples.SessionInput{Idle: durable.Duration(time.Hour)}))
	must(client.Raise(ctx, hub, run.ID, examples.Touch, struct{}{}))

	must(hub.MoveTimer(ctx, run.ID, "idle", time.Date(2999, time.January, 1, 0, 0, 0, 0, time.UTC)))
	for _, timer := range must(hub.Timers(ctx, run.ID)) {
		fmt.Println(timer.Name, timer.FireAt.Year())
	}
	must(hub.FireTimer(ctx, run.ID, "idle"))
	fmt.Println("touches:", must(run.Result(ctx)))
	// Output:
	// idle 2999
	// touches: 1
}

func Example_parkedRetry() {
	ctx, hub, stop := demo(nil)
	defer stop()
	run := must(client.Start(ctx, hub, examples.RetryParked, examples.Outage{Failures: 99}))
	status := must(hub.Status(ctx, run.ID))
	for ; len(status.Retries) == 0 || status.Retries[0].State != "parked"; status = must(hub.Status(ctx, run.ID)) {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println(status.Retries[0].Failures, "failures, the last:", status.Retries[0].Last)

	must(client.Supply(ctx, hub, run.ID, examples.Unreliable, examples.Attempts{Attempts: 3}))
	fmt.Println(must(run.Wait(ctx)).Phase)
	// Output:
	// 3 failures, the last: attempt 3: the service is unavailable
	// Completed
}

func Example_schedule() {
	ctx, hub, stop := demo(nil)
	defer stop()

	spec := schedule.Spec{Cron: "30 9 * * mon-fri", Zone: "Asia/Tokyo", Overlap: schedule.Queue, CatchUp: schedule.All}
	must(hub.SaveSchedule(ctx, "morning", must(schedule.Of(spec, examples.Hello, "Tokyo"))))

	monday := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
	ticks := must(hub.BackfillSchedule(ctx, "morning", monday, monday.Add(24*time.Hour)))
	for must(hub.Schedule(ctx, "morning")).Started == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	id := schedule.TickID("morning", ticks[0])
	fmt.Println(id, must(client.Attach(hub, examples.Hello, id).Result(ctx)))
	// Output: morning-2026-06-01T00:30:00Z Hello, Tokyo!
}

func TestAnHourlyScheduleThroughAnOutage(t *testing.T) {
	hub := durabletest.New(t, examples.Bindings()...)
	hourly := hub.SaveSchedule("hourly", must(schedule.Of(schedule.Spec{Cron: "@hourly"}, examples.Hello, "Oslo")))

	hub.Advance(2 * time.Hour)
	hub.Jump(3 * time.Hour)

	assert.Equal(t, 3, hourly.Describe().Started)
	assert.Equal(t, 2, hourly.Describe().SkippedBy[schedule.Missed])
}
