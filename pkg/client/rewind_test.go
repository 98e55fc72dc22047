package client_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// mendAndRewind waits for an instance to fail, mends every job, and rewinds it.
func (w *workshop) mendAndRewind(id string) {
	w.T.Helper()
	w.ends(id, events.Failed)
	w.breakOnly()
	w.order(w.Client.Rewind, id)
}

func TestRewindRerunsFromTheFailureAndRepeatsNoFinishedStep(t *testing.T) {
	w := newWorkshop(t, planOf("a", "b", "c"))
	w.breakOnly("b")
	run := testenv.Start(w.Env, plan, "")

	w.mendAndRewind(run.ID)

	output, err := run.Result(w.Ctx)
	require.NoError(t, err)
	assert.Equal(t, "abc", output)
	assert.Equal(t, map[string]int{"a": 1, "b": 2, "c": 1}, w.runs())
	assert.Len(t, w.recorded(run.ID, events.ExecutionFailed), 1, "the history keeps the failure")
}

func TestEachRewindGivesFreshAttemptsUnderTheSameIdempotencyKey(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		return job.WithRetry(threeTries).Call(ctx, "a")
	}))
	w.breakOnly("a")
	id := begin(w, plan)
	w.ends(id, events.Failed)
	w.order(w.Client.Rewind, id)
	w.ends(id, events.Failed)
	w.takeOver()

	w.mendAndRewind(id)

	w.ends(id, events.Completed)
	var numbers []int
	for _, attempt := range w.attemptsOf("a") {
		numbers = append(numbers, attempt.Number)
		assert.Equal(t, w.attemptsOf("a")[0].IdempotencyKey, attempt.IdempotencyKey)
	}
	assert.Equal(t, []int{1, 2, 3, 1, 2, 3, 1}, numbers)
}

func TestASecondRewindGoesBackToTheSecondFailureOnly(t *testing.T) {
	w := newWorkshop(t, planOf("a", "b", "c"))
	w.breakOnly("a")
	id := begin(w, plan)
	w.ends(id, events.Failed)
	w.breakOnly("c")
	w.order(w.Client.Rewind, id)

	w.mendAndRewind(id)

	assert.Equal(t, "abc", resultOf(w.Env, plan, id))
	assert.Equal(t, map[string]int{"a": 2, "b": 1, "c": 2}, w.runs())
}

func TestOneRewindMendsEveryFailureOfAFanOut(t *testing.T) {
	startJob := func(ctx *durable.Context, name string) *durable.Future[string] { return job.Start(ctx, name) }
	startBranch := func(ctx *durable.Context, name string) *durable.Future[string] {
		return durable.Go(ctx, func(ctx *durable.Context) (string, error) { return jobsInTurn(ctx, name) })
	}
	all := func(ctx *durable.Context, futures []*durable.Future[string]) error {
		_, err := durable.All(ctx, futures...)
		return err
	}
	untilOneFails := func(ctx *durable.Context, futures []*durable.Future[string]) (err error) {
		for i := 0; i < len(futures) && err == nil; i++ {
			_, err = futures[i].Await(ctx)
		}
		return err
	}
	for name, c := range map[string]struct {
		start func(*durable.Context, string) *durable.Future[string]
		await func(*durable.Context, []*durable.Future[string]) error
	}{
		"All":                {startJob, all},
		"the first error":    {startJob, untilOneFails},
		"the first branch's": {startBranch, untilOneFails},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
				futures := []*durable.Future[string]{c.start(ctx, "a"), c.start(ctx, "b"), c.start(ctx, "c")}
				if _, err := note.Wait(ctx); err != nil {
					return "", err
				}
				durable.SideEffect(ctx, func() int { return 0 }) // a command between the two failures
				return "", c.await(ctx, futures)
			}))
			w.breakOnly("a", "c")
			release := w.hold("a")
			id := begin(w, plan)
			w.UntilRecorded(id, events.TaskFailed, 1)
			w.UntilRecorded(id, events.TaskCompleted, 1)
			raise(w.Env, id, note, "")
			release()

			w.mendAndRewind(id)

			w.ends(id, events.Completed)
			assert.Equal(t, map[string]int{"a": 2, "b": 1, "c": 2}, w.runs())
		})
	}
}

func TestRewindingALoopThatCollectsErrorsRerunsOnlyWhatFailed(t *testing.T) {
	const count = 60
	for name, report := range map[string]func(error) error{"wrapped": func(err error) error { return err }, "as text": flattened} {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (_ string, errs error) {
				for i := range count {
					_, err := job.Local().Call(ctx, strconv.Itoa(i))
					errs = errors.Join(errs, err)
				}
				return "", report(errs)
			}))
			var failing []string
			want := map[string]int{}
			for i := range count {
				if want[strconv.Itoa(i)] = 1; i%4 != 3 {
					want[strconv.Itoa(i)], failing = 2, append(failing, strconv.Itoa(i))
				}
			}
			w.breakOnly(failing...)
			id := begin(w, plan)

			w.mendAndRewind(id)

			w.ends(id, events.Completed)
			assert.Equal(t, want, w.runs())
			assert.Equal(t, w.attemptsOf("4")[0].IdempotencyKey, w.attemptsOf("4")[1].IdempotencyKey)
		})
	}
}

func TestRewindLeavesAFailureThatTheCodeGotOverEvenIfItReadsTheSame(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		if _, err := job.Call(ctx, "card"); err != nil {
			_, _ = job.Call(ctx, "invoice")
		}
		_, err := job.Call(ctx, "ship")
		return "", flattened(err)
	}))
	w.breakOnly("card", "ship")
	id := begin(w, plan)

	w.mendAndRewind(id)

	w.ends(id, events.Completed)
	assert.Equal(t, map[string]int{"card": 1, "invoice": 1, "ship": 2}, w.runs(), "the customer pays once")
}

func TestRewindReachesFailedChildrenAndGrandchildren(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, path string) (string, error) {
		if _, err := job.Call(ctx, "before"+path); err != nil || len(path) == 2 {
			return jobsInTurn(ctx, path)
		}
		parts, err := durable.All(ctx, plan.Start(ctx, path+"a"), plan.Start(ctx, path+"b"))
		return strings.Join(parts, " "), err
	}))
	w.breakOnly("ab", "ba")
	id := begin(w, plan)
	w.ends(id, events.Failed)
	w.order(w.Client.Rewind, id)
	w.ends(id, events.Failed)
	w.takeOver()

	w.mendAndRewind(id)

	assert.Equal(t, "aa ab ba bb", resultOf(w.Env, plan, id))
	for name, count := range w.runs() {
		if name == "ab" || name == "ba" {
			assert.Equal(t, 3, count, name)
			assert.Equal(t, w.attemptsOf(name)[0].IdempotencyKey, w.attemptsOf(name)[2].IdempotencyKey)
		} else {
			assert.Equal(t, 1, count, name)
		}
	}
}

func TestRewindStartsAgainAChildThatTheFailureCancelled(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		child := collect.WithID("child").Start(ctx, 1)
		if _, err := job.Call(ctx, "a"); err != nil {
			return "", err
		}
		notes, err := child.Await(ctx)
		return strings.Join(notes, ""), err
	}))
	w.breakOnly("a")
	id := begin(w, plan)
	w.untilPhase("child", events.Cancelled)

	w.mendAndRewind(id)

	w.untilPhase("child", events.Running)
	raise(w.Env, "child", note, "again")
	raise(w.Env, "child", finish, struct{}{})
	assert.Equal(t, "again", resultOf(w.Env, plan, id))
}

func TestAParentThatIsRewoundWhileItsChildRunsSaysSoAndCanBeRewoundAgain(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, name string) (string, error) {
		if name == "" {
			return plan.WithID("child").Call(ctx, "a")
		}
		return job.Call(ctx, name)
	}))
	w.breakOnly("a")
	id := begin(w, plan)
	w.ends(id, events.Failed)
	release := w.hold("a")
	w.mendAndRewind("child")

	w.order(w.Client.Rewind, id)

	assert.Contains(t, w.ends(id, events.Failed).Error.Message, `child "child" is still Running`)
	release()
	w.ends("child", events.Completed)
	w.order(w.Client.Rewind, id)
	assert.Equal(t, "a", resultOf(w.Env, plan, id))
	assert.Len(t, w.attemptsOf("a"), 2)
}

func TestRewindKeepsTheEventsAndUpdatesThatCameAfterTheFailureAndSetsItsTimersAgain(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		earlier := ctx.After(time.Hour)
		_, failed := job.Call(ctx, "a")
		sum := 0
		deposit.Handle(ctx, nil, func(_ *durable.Context, amount int) (int, error) { sum += amount; return sum, nil })
		_, _ = echo.WithID("told").StartDetached(ctx, "")
		first, _ := note.Wait(ctx)
		if err := errors.Join(ctx.Sleep(time.Millisecond), failed); err != nil {
			return "", err
		}
		second, _ := note.Wait(ctx)
		return fmt.Sprint(first, second, sum), earlier.Await(ctx)
	}))
	w.breakOnly("a")
	id := begin(w, plan)
	w.UntilRecorded(id, events.Delivered, 1)
	_, err := client.Update(w.Ctx, w.Client, id, deposit, 7)
	require.NoError(t, err)
	w.order(w.Client.Suspend, id)
	raise(w.Env, id, note, "one", client.WithKey("k"))
	raise(w.Env, id, note, "two")
	w.order(w.Client.Resume, id)
	told := w.ends("told", events.Completed)

	w.mendAndRewind(id)

	raise(w.Env, id, note, "a repeat", client.WithKey("k"))
	w.UntilRecorded(id, events.TimerFired, 2)
	w.takeOver()
	w.fireTimer(id, w.recorded(id, events.TimerCreated)[0])
	assert.Equal(t, "onetwo7", resultOf(w.Env, plan, id))
	assert.Empty(t, statusOf(w.Env, id).Unread)
	assert.Equal(t, told.Run, statusOf(w.Env, "told").Run)
}

func TestRewindRunsNewCodeFromTheStartIfTheFirstStepFailed(t *testing.T) {
	w := newWorkshop(t, plan.Bind(func(*durable.Context, string) (string, error) { return "", errOutOfOrder }))
	id := begin(w, plan)
	w.ends(id, events.Failed)
	w.orchestrator.Stop()
	publish(w.Env, "rewind."+id, "fixed in the new build")

	w.Orchestrator(w.config, planOf("a"))

	assert.Equal(t, "fixed in the new build", w.UntilRecorded(id, events.ExecutionRewound, 1)[0].Reason)
	assert.Equal(t, "a", resultOf(w.Env, plan, id))
}

func TestOnlyAFailedInstanceCanBeRewound(t *testing.T) {
	w := newWorkshop(t)
	completed, running, terminated := begin(w, echo), begin(w, collect), begin(w, collect)
	w.order(w.Client.Terminate, terminated)

	for id, phase := range map[string]string{completed: "Completed", running: "Running", terminated: "Terminated"} {
		_, err := w.Client.Rewind(w.Ctx, id, "")
		require.ErrorIs(t, err, client.ErrRejected)
		require.ErrorContains(t, err, phase)
	}
	_, err := w.Client.Rewind(w.Ctx, "nobody", "")
	require.ErrorIs(t, err, client.ErrNotFound)
}
