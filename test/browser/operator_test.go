//go:build ci

package browser_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/schedule"
)

const hostile = `<img src=x onerror=alert(1)>`

var (
	renewal = durable.NewOrchestration[string, string]("renewal")
	mirror  = durable.NewOrchestration[string, string]("mirror")

	bill   = durable.NewActivity[string, string]("bill").WithRetry(retry.Policy{FirstInterval: time.Hour, MaxAttempts: 3, Park: true})
	scrape = durable.NewActivity[string, string]("scrape").WithRetry(retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 9}).
		WithBreaker(durable.Breaker{Failures: 2, Cooldown: time.Hour}).WithLimit(durable.Limit{AtOnce: 3}).WithKey(func(host string) string { return host })
)

func operatorBindings() []durable.Binding {
	return []durable.Binding{
		renewal.Bind(func(ctx *durable.Context, plan string) (string, error) {
			defer ctx.Timer("reminder", 24*time.Hour).Cancel()
			defer ctx.Timer("grace-period", 7*24*time.Hour).Cancel()
			return bill.Call(ctx, plan)
		}),
		bill.Bind(func(ctx context.Context, _ string) (string, error) {
			if activity.Info(ctx).Number == 1 {
				return "", errors.New("dial tcp 10.0.4.7:443: connection refused")
			}
			return "", errors.New("502: " + hostile)
		}),
		mirror.Bind(func(ctx *durable.Context, host string) (string, error) { return scrape.Call(ctx, host) }),
		scrape.Bind(func(ctx context.Context, host string) (string, error) {
			if activity.Info(ctx).Number <= 2 {
				return "", errors.New("503 from " + host)
			}
			return "ok", nil
		}),
	}
}

// set gives a field a value, where typing would depend on the browser's language.
func (b *tab) set(selector, value string) {
	b.sees(selector, "").MustEval(`function (value) {
		this.value = value;
		for (const name of ['input', 'change']) this.dispatchEvent(new Event(name, { bubbles: true }));
	}`, value)
}

func TestTimersAndRetriesOfAnInstance(t *testing.T) {
	b := newTab(t)
	b.start("renewal", "plan-7", `"gold"`)
	b.visit(instancePath("plan-7")).sees(".errors", "connection refused")
	b.click(".entry button", "Move")
	b.set("dialog [name=to]", "2099-01-01T09:00")
	b.confirm()
	b.lists("[data-key='Pending timers'] .gist b", "grace-period", "reminder")
	b.do("Cancel timer")
	b.sees(".row.timer.cancelled", "grace-period")

	b.do("Pause")
	b.sees(".entry .pill", "Paused")
	b.do("Resume")
	b.sees(".entry .pill", "Backing off")
	b.do("Retry now")
	b.sees(".entry", "2 failed attempts")
	b.do("Retry now")
	b.sees(".entry .pill", "Parked")
	b.lists(".errors > *", "1 ×", "firstdial tcp 10.0.4.7:443: connection refused", "2 ×", "last502: "+hostile)
	b.sees(".took", "parked")
	b.check("parked")

	b.click("main button", "Supply result")
	b.fill("dialog [name=input]", "7")
	b.click("dialog button", "Supply result")
	b.sees("dialog [role=alert]", "of bill")
	b.fill("dialog [name=input]", `"paid by wire"`)
	b.confirm()
	b.sees(".summary .preview", "paid by wire")
	b.sees(".row.activity.done", "supplied")
}

func TestGivingUpOneAndThenTheRestInBulk(t *testing.T) {
	b := newTab(t)
	for i := range 7 {
		b.start("renewal", fmt.Sprint("trial-", i), `"free"`)
		b.UntilRecorded(fmt.Sprint("trial-", i), events.TaskFailed, 1)
	}
	b.visit(instancePath("trial-0")).do("Give up")
	b.sees(".title .pill", "Failed")
	b.visit(instancePath("trial-1")).click("main button", "In bulk")
	b.fill("dialog [name=error]", "Connection refused")
	b.set("dialog [name=retry]", "give-up")
	b.check("bulk")
	b.click("dialog button", "Count")
	b.lists("dialog h1", "Give up in 6 instances?")
	b.check("bulk-confirm")
	assert.Equal(t, events.TimerCreated, b.History("trial-6")[5].Type)
	assert.Len(t, b.History("trial-6"), 6, "nothing was sent")
	b.click("dialog button", "Give up in 6")
	b.lists("dialog h1", "Done for 6 of 6 instances")
	b.untilPhase("trial-6", events.Failed)
}

func TestABreakerIsSeenFromEveryPageAndClosed(t *testing.T) {
	b := newTab(t)
	b.start("mirror", "page-1", `"`+hostile+`"`)
	b.visit(instancePath("page-1")).sees("[data-key='Held tasks']", "A probe goes in")
	b.sees("[data-key=Retries] .pill", "Held")
	b.sees(".took", "held")
	b.check("held")
	b.click(".tabs a", "Overview")
	b.sees(".banner", "The breaker of scrape for "+hostile+" is open")
	b.check("tripped")
	b.click(".banner a", "See it")
	b.sees(".entry", "1 waiting, 0 running")
	b.click("main button", "Open a breaker")
	b.fill("dialog [name=activity]", "scrape")
	b.fill("dialog [name=key]", "shop.example")
	b.fill("dialog [name=reason]", "their maintenance window")
	b.confirm()
	b.sees(".entry", "stays open until it is closed")
	b.check("breakers")
	b.do("Close")
	b.untilPhase("page-1", events.Completed)
}

func TestTheLifeOfASchedule(t *testing.T) {
	b := newTab(t)
	b.visit(hubPath+"/schedules").click("main button", "New schedule")
	b.fill("dialog [name=name]", "new-year")
	b.fill("dialog [name=orchestration]", "echo")
	b.fill("dialog [name=cron]", "0 9 1 13 *")
	b.sees("dialog .ticks", "Cron expression")
	b.fill("dialog [name=cron]", "0 9 1 1 *")
	b.fill("dialog [name=zone]", "Asia/Tokyo")
	b.sees("dialog .ticks", "-01-01 09:00:00 Asia/Tokyo")
	b.fill("dialog [name=input]", `"`+hostile+`"`)
	b.fill("dialog [name=tags]", "team=red")
	b.check("schedule-form")
	b.confirm()
	b.sees(".facts", "onerror")
	before, err := b.Client.Schedule(b.Ctx, "new-year")
	require.NoError(t, err)

	b.click("main button", "Edit")
	b.set("dialog [name=overlap]", "queue")
	b.confirm()
	after, err := b.Client.Schedule(b.Ctx, "new-year")
	require.NoError(t, err)
	before.Spec.Overlap = schedule.Queue
	assert.Equal(t, before.Spec, after.Spec, "an edit keeps the rest")

	b.do("Trigger")
	for _, wanted := range []string{"new-year-2021-01-01T00:00:00Z", "had been started already"} {
		b.click("main button", "Backfill")
		b.set("dialog [name=from]", "2019-06-01T00:00")
		b.set("dialog [name=through]", "2021-06-01T00:00")
		b.sees("dialog .ticks", "2 ticks")
		b.confirm()
		b.sees(".entry", wanted)
	}
	b.check("schedule")
	b.do("Pause")
	b.sees(".title .pill", "Paused")
	b.click(".entry a", "new-year-2021")
	b.sees(".title .pill", "Completed")

	_, err = b.Client.SaveSchedule(b.Ctx, "sweep-carts", schedule.Spec{Every: durable.Duration(24 * time.Hour), Orchestration: "echo"})
	require.NoError(t, err)
	b.click(".tabs a", "Schedules")
	b.sees("td", "every 24h")
	b.check("schedules")
	b.click("td a", "new-year")
	b.do("Resume")
	b.sees(".title .pill", "Active")
	b.do("Delete")
	b.lists("td a.mono", "sweep-carts")
}
