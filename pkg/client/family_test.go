package client_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func TestADetachedChildOutlivesItsParentHoweverThatEnds(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		if _, err := collect.WithID(ctx.InstanceID()+"-child").StartDetached(ctx, 0); err != nil {
			return "", err
		}
		return note.Wait(ctx)
	}))
	for order, phase := range map[string]events.Phase{"cancel.%": events.Cancelled, "terminate.%": events.Terminated, "raise.%.note": events.Completed} {
		id := begin(w, plan)
		w.UntilRecorded(id, events.Delivered, 1)

		publish(w.Env, strings.Replace(order, "%", id, 1), "")

		w.ends(id, phase)
		assert.Equal(t, id, statusOf(w.Env, id+"-child").Parent)
		finished(w.Env, collect, id+"-child")
	}

	begin(w, echo, client.WithID("late-child"))
	_, err := testenv.Call(w.Env, plan, "", client.WithID("late"))
	require.ErrorIs(t, err, durable.ErrExists)
}

func TestEventsBetweenInstancesArriveOnceAndInOrderThroughCrashes(t *testing.T) {
	const runs, each = 20, 5
	sender := durable.NewOrchestration[int, int]("sender")
	w := newWorkshop(t, sender.Bind(func(ctx *durable.Context, sent int) (int, error) {
		if sent == runs*each {
			finish.Send(ctx, "receiver", struct{}{}) // the run ends before any of these has a receipt
			return sent, nil
		}
		_, _ = job.Call(ctx, strconv.Itoa(sent))
		for i := range each {
			note.Send(ctx, "receiver", strconv.Itoa(sent+i))
		}
		return sender.ContinueAsNew(sent + each)
	}))
	testenv.Start(w.Env, collect, runs*each, client.WithID("receiver"))
	releases := []func(){w.hold("25"), w.hold("50"), w.hold("75")}
	begin(w, sender)

	for i, release := range releases {
		w.untilBegun(strconv.Itoa(25 * (i + 1)))
		release()
		w.takeOver()
	}

	for i, text := range resultOf(w.Env, collect, "receiver") {
		require.Equal(t, strconv.Itoa(i), text)
	}
	assert.Empty(t, statusOf(w.Env, "receiver").Unread)
}

func TestAnEventForAFinishedOrUnknownInstanceFailsItsSenderAndIsKept(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, to string) (string, error) {
		_, err := note.Send(ctx, to, "hello").Await(ctx)
		return "", err
	}))
	unknown, early := testenv.Start(w.Env, plan, "nobody"), testenv.Start(w.Env, plan, "soon")
	testenv.Start(w.Env, collect, 1, client.WithID("soon"))
	w.ends(early.ID, events.Completed)
	assert.Equal(t, []string{"hello"}, finished(w.Env, collect, "soon"))

	for _, run := range []*client.Run[string]{testenv.Start(w.Env, plan, "soon"), unknown} {
		_, err := run.Result(w.Ctx)
		require.ErrorIs(t, err, durable.ErrUndelivered)
	}
	assert.JSONEq(t, `"hello"`, untilRejected(w.Env, 2)[1].Body)
	_, err := testenv.Call(w.Env, plan, " ")
	require.ErrorContains(t, err, "instance id")
}

func TestAContinuedRunFindsCarriedEventsBeforeItsFirstWait(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, run string) (string, error) {
		if run == "" {
			_, _ = finish.Wait(ctx)
			return plan.ContinueAsNew("second")
		}
		return strconv.FormatBool(note.Next(ctx).Done()), nil
	}))

	assert.Equal(t, "true", finished(w.Env, plan, begin(w, plan, client.WithEvent(note, ""))))
}

func TestCancelReachesAGrandchildsActivityAndEveryLevelCleansUp(t *testing.T) {
	hang := newHanging()
	close(hang.release)
	w := newWorkshop(t, hang.binding(), plan.Bind(func(ctx *durable.Context, level string) (_ string, err error) {
		var below *durable.Future[string]
		if len(level) < 2 {
			below = plan.Start(ctx, level+"+")
		} else {
			below = hang.Start(ctx, "")
		}
		_, _ = below.Await(ctx.Detached())
		_, err = job.Call(ctx.Detached(), "clean"+level)
		return "", errors.Join(ctx.Err(), err)
	}))
	id := begin(w, plan)
	receive(w.Env, "the activity runs", hang.started)

	w.order(w.Client.Cancel, id)

	receive(w.Env, "the activity hears of it", hang.cancelled)
	w.ends(id, events.Cancelled)
	assert.Equal(t, []string{"clean++", "clean+", "clean"}, w.endedJobs())
}

func sagaOf(names ...string) durable.Binding {
	return plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		return durable.RunSaga(ctx, func(saga *durable.Saga) (string, error) {
			for _, name := range names {
				saga.Add(job.Later("undo " + name))
				if _, err := job.Call(ctx, name); err != nil {
					return "", err
				}
			}
			return "done", nil
		})
	})
}

func TestASagaUndoesItsStepsInReverseThroughACrashAndAFailedUndoing(t *testing.T) {
	w := newWorkshop(t, sagaOf("a", "b", "c", "d"))
	w.breakOnly("c", "undo b")
	release := w.hold("undo b")
	run := testenv.Start(w.Env, plan, "")
	w.untilBegun("undo b")

	w.takeOver()
	release()

	_, err := run.Result(w.Ctx)
	require.ErrorIs(t, err, errOutOfOrder)
	require.ErrorContains(t, err, "undo step 2")
	assert.Equal(t, []string{"a", "b", "c", "undo c", "undo b", "undo a"}, w.endedJobs())
	_, err = w.Client.Rewind(w.Ctx, run.ID, "")
	require.ErrorContains(t, err, "its saga has undone")
}

func TestACancelledSagaUndoesAStepOnlyOnceThatHasEnded(t *testing.T) {
	w := newWorkshop(t, sagaOf("a", "b", "c"))
	release := w.hold("b")
	id := begin(w, plan)
	w.untilBegun("b")

	w.order(w.Client.Cancel, id)

	assert.Len(t, w.recorded(id, events.TaskScheduled), 2, "a refund must not overtake its charge")
	release()
	w.ends(id, events.Cancelled)
	assert.Equal(t, []string{"a", "b", "undo b", "undo a"}, w.endedJobs())
}
