package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func TestSuspendHoldsEventsResultsAndTimersUntilResumeAlsoThroughATakeover(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		timer, first := ctx.After(time.Hour), job.Start(ctx, "a")
		if won, err := durable.First(ctx, timer, first); won != first {
			return "the timer won", err
		}
		text, _ := note.Wait(ctx)
		return job.Call(ctx, text)
	}))
	release := w.hold("a")
	id := begin(w, plan)
	w.untilBegun("a")
	w.order(w.Client.Suspend, id)

	release()
	w.UntilRecorded(id, events.TaskCompleted, 1)
	w.takeOver()
	raise(w.Env, id, note, "b")
	w.fireTimer(id, w.recorded(id, events.TimerCreated)[0])

	status := statusOf(w.Env, id)
	assert.Equal(t, events.Suspended, status.Phase)
	assert.Equal(t, map[string]int{"note": 1}, status.Unread)
	assert.Len(t, w.recorded(id, events.TaskScheduled), 1)
	w.order(w.Client.Resume, id)
	assert.Equal(t, "b", resultOf(w.Env, plan, id))
}

func TestResumedCodeSeesTheTimeOfTheResumeLiveAndOnReplay(t *testing.T) {
	woke := durable.NewOrchestration[string, time.Time]("woke")
	w := newWorkshop(t, woke.Bind(func(ctx *durable.Context, _ string) (time.Time, error) {
		_, _ = note.Wait(ctx)
		now := ctx.Now()
		_, err := finish.Wait(ctx)
		return now, err
	}))
	live, cold := begin(w, woke), begin(w, woke)
	for _, id := range []string{live, cold} {
		w.order(w.Client.Suspend, id)
		raise(w.Env, id, note, "")
		if w.order(w.Client.Resume, id); id == cold {
			w.takeOver()
		}
		assert.WithinDuration(t, w.recorded(id, events.ExecutionResumed)[0].Time, finished(w.Env, woke, id), 0)
	}
}

func TestSuspendHoldsACancelAndNotATerminate(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		_, err := collect.WithID(ctx.InstanceID()+"-child").Call(ctx, 0)
		return "", err
	}))
	cancelled, terminated := begin(w, plan), begin(w, plan)
	w.order(w.Client.Suspend, cancelled)
	w.order(w.Client.Suspend, terminated)
	raise(w.Env, terminated, note, "")

	w.order(w.Client.Cancel, cancelled)
	w.order(w.Client.Terminate, terminated)

	assert.Equal(t, map[string]int{"note": 1}, w.ends(terminated, events.Terminated).Unread)
	w.untilPhase(terminated+"-child", events.Terminated)
	assert.Equal(t, events.Suspended, statusOf(w.Env, cancelled).Phase)
	assert.Empty(t, w.recorded(cancelled, events.ChildCancelRequested))
	w.order(w.Client.Resume, cancelled)
	w.ends(cancelled, events.Cancelled)
	w.untilPhase(cancelled+"-child", events.Cancelled)
}

func TestRepeatedSuspendsAndResumesChangeNothing(t *testing.T) {
	w := newWorkshop(t)
	id := begin(w, collect)

	for _, order := range []string{"resume", "suspend", "suspend", "resume", "resume"} {
		publish(w.Env, order+"."+id, "by hand")
	}

	finished(w.Env, collect, id)
	require.Len(t, w.recorded(id, events.ExecutionSuspended), 1)
	assert.Equal(t, "by hand", w.recorded(id, events.ExecutionSuspended)[0].Reason)
	assert.Len(t, w.recorded(id, events.ExecutionResumed), 1)
	_, err := w.Client.Suspend(w.Ctx, id, "")
	require.ErrorIs(t, err, client.ErrFinished)
	_, err = w.Client.Resume(w.Ctx, "nobody", "")
	require.ErrorIs(t, err, client.ErrNotFound)
}

func TestABlockedInstanceThatIsSuspendedWaitsForItsResumeUnderABuildThatFits(t *testing.T) {
	w := newWorkshop(t)
	stillBroken, mended := begin(w, broken), begin(w, broken)
	w.order(w.Client.Suspend, stillBroken)
	w.order(w.Client.Suspend, mended)
	w.order(w.Client.Resume, stillBroken)
	assert.Equal(t, events.Blocked, statusOf(w.Env, stillBroken).Phase)

	w.orchestrator.Stop()
	w.Orchestrator(w.config, broken.Bind(func(*durable.Context, string) (string, error) { return "mended", nil }))

	w.untilPhase(stillBroken, events.Completed)
	assert.Equal(t, events.Suspended, statusOf(w.Env, mended).Phase)
	w.order(w.Client.Resume, mended)
	assert.Equal(t, "mended", resultOf(w.Env, broken, mended))
}

func TestEventsHeldByASuspendPassThroughEveryContinueAsNew(t *testing.T) {
	w := newWorkshop(t)
	id := begin(w, counter)
	w.order(w.Client.Suspend, id)
	for range 5 {
		raise(w.Env, id, add, 2)
	}

	w.order(w.Client.Resume, id)

	assert.Equal(t, 10, finished(w.Env, counter, id))
}

func TestSuspendCatchesAnInstanceThatOnlyContinuesAsNew(t *testing.T) {
	restless := durable.NewOrchestration[int, int]("restless")
	w := newWorkshop(t, restless.Bind(func(ctx *durable.Context, rounds int) (int, error) {
		if finish.Next(ctx).Done() {
			return rounds, nil
		}
		ctx.After(time.Hour) // so that each run has something to send as it ends
		return restless.ContinueAsNew(rounds + 1)
	}))
	run := testenv.Start(w.Env, restless, 0)

	w.order(w.Client.Suspend, run.ID)

	held := statusOf(w.Env, run.ID)
	raise(w.Env, run.ID, finish, struct{}{})
	assert.Equal(t, events.Suspended, held.Phase)
	assert.Equal(t, held.Run, statusOf(w.Env, run.ID).Run)
	w.order(w.Client.Resume, run.ID)
	w.ends(run.ID, events.Completed)
}
