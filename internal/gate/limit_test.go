package gate_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

func TestALimitLetsTasksGoInTheOrderThatTheyCame(t *testing.T) {
	for _, a := range []activity{fetch, fetch.Local()} {
		w := newWorld(t, a.WithLimit(durable.Limit{AtOnce: 3})).hold()
		for n := range 10 {
			w.start(strconv.Itoa(n))
		}
		for n := range 10 {
			require.Len(t, w.calls(), min(n+3, 10))
			assert.Equal(t, strconv.Itoa(n), w.calls()[n].Input)
			w.calls()[n].Complete("")
		}
		w.requireLoad(0, 0)
	}
}

func TestARateSpacesTasksEvenly(t *testing.T) {
	for _, rate := range []float64{0.001, 1, 100, 1000} {
		w := newWorld(t, fetch.WithLimit(durable.Limit{PerSecond: rate}))
		finish(w.startMany(100, ""))
		for n, call := range w.calls() {
			assert.InDelta(t, float64(n)/rate, call.Time.Sub(w.Epoch).Seconds(), 0.031, "call %d at %v a second", n, rate)
		}
	}
}

func TestASlowRateIsRememberedThroughAQuietSpell(t *testing.T) {
	w := newWorld(t, fetch.WithLimit(durable.Limit{PerSecond: 1.0 / 3600}))
	w.start("")
	w.Advance(30 * time.Minute)
	w.start("").Output()
	assert.InDelta(t, 3600, w.Elapsed().Seconds(), 0.031)
}

func TestARateThatIsRaisedHoldsAtOnce(t *testing.T) {
	w := newWorld(t, fetch.WithLimit(durable.Limit{PerSecond: 1.0 / 3600}))
	runs := w.startMany(3, "")
	w.Deploy(job.Bind(fetch.WithLimit(durable.Limit{PerSecond: 1}).Call))
	finish(append(runs, w.start("")))
	assert.InDelta(t, 3, w.Elapsed().Seconds(), 0.031)
}

func TestATaskFromBeforeADeployDoesNotLiftItsLimit(t *testing.T) {
	w := newWorld(t, guarded).hold()
	w.startMany(2, "old")
	w.calls()[0].Complete("")
	w.Advance(time.Second)
	w.Deploy(job.Bind(guarded.WithLimit(durable.Limit{AtOnce: 1}).Call))
	w.startMany(4, "new")

	w.calls()[1].Fail(errDown)
	w.requireLoad(1, 3)
}

func TestABusyKeyDoesNotStarveAnother(t *testing.T) {
	w := newWorld(t, single.WithKey(byInput)).hold()
	w.startMany(50, "busy")
	w.start("quiet")
	require.Len(t, w.calls(), 2)
	assert.Equal(t, "quiet", w.calls()[1].Input)
}

func TestATaskGivesItsPlaceBackHoweverItsRunEnds(t *testing.T) {
	next := durable.NewEvent[string]("next")
	code := job.Bind(func(ctx *durable.Context, input string) (string, error) {
		if input == "nothing" {
			return "", nil
		}
		call, order := single.Start(ctx, input), next.Next(ctx)
		if won, err := durable.First(ctx, call, order); err != nil || won == call {
			return call.Await(ctx)
		}
		switch what, _ := order.Await(ctx); what {
		case "continue":
			return job.ContinueAsNew("nothing")
		case "fail":
			return "", errDown
		default:
			return "", nil
		}
	})
	for name, end := range map[string]func(run){
		"cancel":    func(r run) { r.Cancel() },
		"terminate": func(r run) { r.Terminate("") },
		"return":    func(r run) { durabletest.Raise(r, next, "return") },
		"fail":      func(r run) { durabletest.Raise(r, next, "fail") },
		"continue":  func(r run) { durabletest.Raise(r, next, "continue") },
	} {
		t.Run(name, func(t *testing.T) {
			w := worldOf(t, fetch, code).hold()
			running, held := w.start("running"), w.start("held")
			w.start("last")

			end(held)
			w.requireLoad(1, 1)
			end(running)
			require.True(t, w.calls()[0].Cancelled())
			require.Len(t, w.calls(), 1, "its worker has a moment to stop it")
			w.Advance(2 * time.Second)
			w.requireLoad(1, 0)
			assert.Equal(t, "last", w.calls()[1].Input)
		})
	}
}

func TestACancelledCallKeepsItsPlaceOnlyWhileItRuns(t *testing.T) {
	w := worldOf(t, fetch, job.Bind(func(ctx *durable.Context, _ string) (string, error) {
		running, held := single.Start(ctx, "running"), single.Start(ctx, "held")
		last := single.Start(ctx, "last")
		if err := ctx.Sleep(time.Second); err != nil {
			return "", err
		}
		running.Cancel()
		held.Cancel()
		return last.Await(ctx)
	})).hold()
	w.start("")
	w.Advance(time.Minute)
	w.requireLoad(1, 1)

	w.calls()[0].Fail(durable.ErrCancelled)
	w.requireLoad(1, 0)
	assert.Equal(t, "last", w.calls()[1].Input)
}

func TestAnAttemptTimeoutCountsFromTheAdmissionAndFreesThePlace(t *testing.T) {
	w := newWorld(t, single.WithRetry(retry.Policy{FirstInterval: time.Second, MaxAttempts: 1, AttemptTimeout: time.Minute})).hold()
	for n, r := range w.startMany(3, "") {
		_, err := r.Result()
		require.ErrorIs(t, err, durable.ErrAttemptTimeout)
		assert.Equal(t, time.Duration(n+1)*time.Minute, w.Elapsed())
	}
	w.requireLoad(0, 0)
}

func TestARewoundCallQueuesAgainAndOneThatSucceededDoesNot(t *testing.T) {
	w := worldOf(t, fetch, job.Bind(func(ctx *durable.Context, _ string) (string, error) {
		calls := []*durable.Future[string]{single.Start(ctx, "a"), single.Start(ctx, "b"), single.Start(ctx, "c"), single.Start(ctx, "d")}
		for _, call := range calls {
			if _, err := call.Await(ctx); err != nil {
				return "", err
			}
		}
		return "done", nil
	})).hold()
	r := w.start("")
	w.calls()[0].Complete("")
	w.calls()[1].Fail(errDown)
	w.Advance(2 * time.Second)
	w.requireLoad(0, 0)

	before := len(w.calls())
	require.NoError(t, r.Rewind())
	for n, input := range []string{"b", "c", "d"} {
		w.requireLoad(1, 2-n)
		assert.Equal(t, input, w.calls()[before+n].Input)
		w.calls()[before+n].Complete("")
	}
	assert.Equal(t, "done", r.Output())
	w.requireLoad(0, 0)
}

func TestASuspendedInstanceHoldsUpNoOther(t *testing.T) {
	w := newWorld(t, single).hold()
	runs := w.startMany(3, "")
	runs[1].Suspend()
	for n := range runs {
		w.calls()[n].Complete("")
	}
	runs[1].Evict()
	runs[1].Resume()
	finish(runs)
}

func TestAGateKeepsItsQueueAndItsBreakerFromRunToRun(t *testing.T) {
	const count = 700
	a := guarded.WithLimit(durable.Limit{AtOnce: 2})
	w := newWorld(t, a)
	w.OpenBreaker(fetch.Name(), "")
	var runs []run
	for n := range count {
		runs = append(runs, w.start(strconv.Itoa(n)))
	}
	keeper := w.Instance(events.GateID(fetch.Name(), ""))
	for keeper.Runs() == 1 {
		w.start("gone").Terminate("")
	}
	w.Deploy(job.Bind(a.Call))
	w.requireState("open")
	w.requireLoad(0, count)

	w.CloseBreaker(fetch.Name(), "")
	finish(runs)
	for n, call := range w.calls() {
		require.Equal(t, strconv.Itoa(n), call.Input)
	}
}
