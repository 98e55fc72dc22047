package client_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func TestAScheduledStartRunsNoCodeBeforeItsTimeAndKeepsItsIDAndEvents(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		_, _ = job.Call(ctx, "a")
		return note.Wait(ctx)
	}))
	id := begin(w, plan, client.WithID("later"), client.WithStartAt(time.Now().AddDate(1, 0, 0)))
	raise(w.Env, id, note, "early")
	w.takeOver()

	_, err := client.Start(w.Ctx, w.Client, plan, "", client.WithID(id))
	require.ErrorIs(t, err, client.ErrExists)
	assert.Equal(t, events.Pending, statusOf(w.Env, id).Phase)
	assert.Empty(t, w.recorded(id, events.TaskScheduled))
	w.fireTimer(id, w.recorded(id, events.TimerCreated)[0])
	assert.Equal(t, "early", resultOf(w.Env, plan, id))

	for _, wait := range []time.Duration{-time.Hour, 600 * time.Millisecond} {
		at := time.Now().Add(wait).In(time.FixedZone("", 9*3600))
		assert.False(t, w.ends(begin(w, echo, client.WithStartAt(at)), events.Completed).UpdatedAt.Before(at))
	}
}

func TestAScheduledStartCanBeStoppedBeforeItsCodeRuns(t *testing.T) {
	w := newWorkshop(t)
	tomorrow := client.WithStartAt(time.Now().AddDate(0, 0, 1))
	cancelled, terminated := begin(w, broken, tomorrow), begin(w, broken, tomorrow)

	w.order(w.Client.Cancel, cancelled)
	w.order(w.Client.Terminate, terminated)

	w.ends(cancelled, events.Cancelled)
	w.ends(terminated, events.Terminated)
}

func TestRacingStartsWithAnEventMakeOneRunThatGetsEveryEvent(t *testing.T) {
	const racers = 30
	w := newWorkshop(t)
	var group errgroup.Group
	var won atomic.Int32
	var sent []string
	runs := make([]*client.Run[[]string], racers)
	for i := range racers {
		sent = append(sent, strconv.Itoa(i))
		group.Go(func() (err error) {
			runs[i], err = client.Start(w.Ctx, w.Client, collect, racers, client.WithID("cart"), client.WithEvent(note, strconv.Itoa(i)))
			if err == nil && !runs[i].Joined {
				won.Add(1)
			}
			return err
		})
	}
	require.NoError(t, group.Wait())

	raise(w.Env, "cart", finish, struct{}{})

	assert.EqualValues(t, 1, won.Load())
	for _, run := range runs {
		notes, err := run.Result(w.Ctx)
		require.NoError(t, err)
		assert.ElementsMatch(t, sent, notes)
	}
}

func TestAStartWithAnEventReplacesAFinishedInstanceOnlyByChoice(t *testing.T) {
	w := newWorkshop(t)
	options := []client.StartOption{client.WithID("sum"), client.WithEvent(add, 1)}
	for range 3 {
		begin(w, counter, options...)
	}
	assert.Equal(t, 3, finished(w.Env, counter, "sum"))

	_, err := client.Start(w.Ctx, w.Client, counter, 0, options...)
	require.ErrorIs(t, err, client.ErrExists)
	begin(w, counter, append(options, client.WithReuse())...)
	assert.Equal(t, 1, finished(w.Env, counter, "sum"))
}

func TestReuseCanBeLimitedToSomeEndings(t *testing.T) {
	w := newWorkshop(t, planOf("a"))
	ifFailed := []client.StartOption{client.WithID("order"), client.WithReuse(events.Failed, events.Terminated)}
	w.breakOnly("a")
	w.ends(begin(w, plan, ifFailed...), events.Failed)
	w.breakOnly()

	w.ends(begin(w, plan, ifFailed...), events.Completed)

	assert.NotEqual(t, w.attemptsOf("a")[0].IdempotencyKey, w.attemptsOf("a")[1].IdempotencyKey)
	_, err := client.Start(w.Ctx, w.Client, plan, "", ifFailed...)
	require.ErrorIs(t, err, client.ErrExists)
	_, err = client.Start(w.Ctx, w.Client, plan, "", client.WithID("order"), client.WithReuse(events.Running))
	require.ErrorContains(t, err, "only an instance that has ended")
}

func TestHeadersGiveABareStartEveryOption(t *testing.T) {
	w := newWorkshop(t)
	for range 2 { // the second is a repeat
		publish(w.Env, "start.collect.bare", `{"input": 2, "data": "one"}`, "durajet-event", "note", "Durajet-Key", "k",
			"Durajet-Tags", "team=a+b&city=%C3%85s", "Durajet-Start-At", "2999-01-07 09:00:00+09:00")
	}
	publish(w.Env, "start.collect.bare", `{"data": "two"}`, "Durajet-Event", "NOTE")
	w.UntilRecorded("bare", events.EventRaised, 2)

	status := statusOf(w.Env, "bare")
	assert.Equal(t, events.Pending, status.Phase)
	assert.Equal(t, map[string]string{"team": "a b", "city": "Ås"}, status.Tags)
	timer := w.recorded("bare", events.TimerCreated)[0]
	assert.WithinDuration(t, time.Date(2999, 1, 7, 0, 0, 0, 0, time.UTC), timer.FireAt, 0)
	publish(w.Env, "fire.bare", timer.ID())
	assert.Equal(t, []string{"one", "two"}, finished(w.Env, collect, "bare"))

	publish(w.Env, "start.echo.bare", `"no"`, "Durajet-Reuse", "failed")
	publish(w.Env, "start.echo.bare", `"yes"`, "Durajet-Reuse", "Failed, completed")
	assert.Contains(t, untilRejected(w.Env, 1)[0].Reason, "exists")
	w.Until("the id is reused", func() bool { return string(statusOf(w.Env, "bare").Output) == `"yes"` })
}

func TestABadHeaderRejectsItsStartByName(t *testing.T) {
	w := newWorkshop(t)
	for i, c := range []struct{ header, value, body, cause string }{
		{"Durajet-Start-At", "2030-01-07T09:00:00", `""`, "with a zone"},
		{"Durajet-Tags", "a=1&a=2", `""`, "given twice"},
		{"Durajet-Tags", "a b=1", `""`, "tag name"},
		{"Durajet-Reuse", "Running", `""`, "Durajet-Reuse"},
		{"Durajet-Event", "a.b", `{}`, "event name"},
		{"Durajet-Event", "note", `"just the input"`, `{"input"`},
	} {
		publish(w.Env, "start.echo.bad", c.body, c.header, c.value)
		assert.Contains(t, untilRejected(w.Env, i+1)[i].Reason, c.cause)
	}
}

func TestContinueAsNewKeepsTheIDTagsParentAndCustomStatusAndDropsTheHistory(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, role string) (string, error) {
		switch role {
		case "":
			return plan.WithID("child").WithTags(map[string]string{"role": "child"}).Call(ctx, "first run")
		case "first run":
			_, _ = job.Call(ctx, "a")
			_ = durable.SetStatus(ctx, "set by the first run")
			return plan.ContinueAsNew("second run")
		default:
			return ctx.Tags()["team"], nil
		}
	}))

	id := begin(w, plan, client.WithTags(map[string]string{"team": "blue", "role": "parent"}))

	assert.Equal(t, "blue", resultOf(w.Env, plan, id))
	child := statusOf(w.Env, "child")
	assert.Equal(t, map[string]string{"team": "blue", "role": "child"}, child.Tags)
	assert.Equal(t, id, child.Parent)
	assert.Equal(t, "set by the first run", customStatusOf[string](w, "child"))
	assert.Empty(t, w.recorded("child", events.TaskScheduled))
	assert.Equal(t, "parent", statusOf(w.Env, id).Tags["role"])
	_, err := client.Start(w.Ctx, w.Client, plan, "", client.WithTags(map[string]string{"long": strings.Repeat("x", 257)}))
	require.ErrorContains(t, err, "the limit is 256")
}

func TestTheCustomStatusIsRecordedWhenItChangesAndOutlastsTheEnd(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		for {
			text, _ := note.Wait(ctx)
			if err := durable.SetStatus(ctx, text); err != nil {
				return "", err
			}
		}
	}))
	id := begin(w, plan)
	raise(w.Env, id, note, "packing")
	assert.Equal(t, "packing", customStatusOf[string](w, id))
	w.takeOver()
	raise(w.Env, id, note, "packing")
	raise(w.Env, id, note, "shipped")

	raise(w.Env, id, note, strings.Repeat("x", events.MaxCustomStatus))

	assert.Contains(t, w.ends(id, events.Failed).Error.Message, "the limit is 16 KiB")
	assert.Equal(t, json.RawMessage(`"shipped"`), statusOf(w.Env, id).CustomStatus)
	assert.Len(t, w.recorded(id, events.CustomStatusSet), 2)
}
