package gate_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

func TestAnOutageCostsOneCallForEachCooldownAndNoAttempts(t *testing.T) {
	codec, err := aesgcm.New(bytes.Repeat([]byte{7}, 32))
	require.NoError(t, err)
	for name, c := range map[string]struct {
		activity activity
		more     []durable.Binding
	}{
		"plain":   {guarded, nil},
		"local":   {guarded.Local(), nil},
		"limited": {guarded.WithLimit(durable.Limit{AtOnce: 2, PerSecond: 1000}), nil},
		"codec":   {guarded, []durable.Binding{durable.UseCodec(codec)}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.activity.WithRetry(thrice), c.more...)
			runs := append(w.trip(), w.startMany(20, "later")...)

			w.Advance(305 * time.Second)
			require.Len(t, w.calls(), 5+30)
			w.requireLoad(0, 25)
			assert.Equal(t, "down", w.gate().Reason)

			w.answerWith(nil)
			finish(runs)
			for _, r := range runs[5:] {
				for _, task := range r.Recorded(events.TaskScheduled) {
					assert.Equal(t, 1, task.Attempt)
				}
			}
			w.requireState("closed")
		})
	}
}

func TestASuccessEndsARunOfFailures(t *testing.T) {
	// After a pause the first task goes through the gate, and the next straight to a worker.
	for _, pause := range []time.Duration{0, 6 * time.Second} {
		w := newWorld(t, guarded)
		for range 10 {
			w.Advance(pause)
			w.answerWith(errDown)
			w.startMany(4, "")
			w.answerWith(nil)
			w.start("")
			w.requireState("closed")
		}
	}
}

func TestAtHighTrafficAShortRunOfFailuresIsNoOutage(t *testing.T) {
	w := newWorld(t, guarded)
	w.startMany(200, "")
	w.answerWith(errDown)

	w.startMany(49, "")
	w.requireState("closed")
	w.start("")
	w.requireState("open")
}

func TestOldTrafficDoesNotKeepABreakerClosed(t *testing.T) {
	w := newWorld(t, guarded)
	w.startMany(100, "")
	w.Advance(2 * time.Second)
	w.trip()
}

func TestOneRetryAfterHoldsEveryTaskForThatLong(t *testing.T) {
	w := newWorld(t, guarded.WithRetry(thrice))
	w.answerWith(retry.After(errDown, time.Hour))
	runs := w.startMany(10, "")
	assert.Equal(t, w.Now().Add(time.Hour), w.gate().Until)

	w.answerWith(nil)
	w.Advance(time.Hour - time.Millisecond)
	require.Len(t, w.calls(), 1)
	finish(runs)
	assert.Equal(t, time.Hour, w.Elapsed())
}

func TestErrorsThatAreNotRetriedSayNothingAgainstTheDependency(t *testing.T) {
	picky := thrice
	picky.Handle = func(err error) bool { return err.Error() != "no such page" }
	for _, err := range []error{retry.Permanent(errDown), errors.New("no such page")} {
		w := newWorld(t, guarded.WithRetry(picky))
		w.answerWith(err)
		for _, r := range w.startMany(10, "") {
			assert.Equal(t, events.Failed, r.Status().Phase)
		}
		w.requireState("closed")

		runs := w.trip()
		w.answerWith(err)
		for _, r := range runs {
			assert.Equal(t, events.Failed, r.Wait().Phase, "as a probe it fails too")
		}
		w.requireState("closed")
	}
}

func TestProbesGoOneByOneAndThenTrafficDoubles(t *testing.T) {
	w := newWorld(t, guarded.WithRetry(thrice))
	w.trip()
	w.hold().startMany(35, "")
	w.Advance(10 * time.Second)

	for probe := range 3 {
		w.requireState("probing")
		w.requireLoad(1, 39-probe)
		w.calls()[5+probe].Complete("")
	}
	for _, out := range []int{2, 4, 8, 16, 32, 37} {
		w.requireState("ramping")
		w.requireLoad(out, 37-out)
		w.Advance(500 * time.Millisecond)
	}
	w.Advance(2 * time.Second)
	w.requireState("closed")
}

func TestAProbeThatHangsHoldsUpTheNextForOneCooldown(t *testing.T) {
	w := newWorld(t, guarded.WithRetry(thrice))
	w.trip()
	w.hold().Advance(19 * time.Second)
	w.requireLoad(1, 4)
	w.Advance(time.Second)
	w.requireLoad(2, 3)
}

func TestAnInputThatAlwaysFailsUsesUpItsAttemptsOnceOthersSucceed(t *testing.T) {
	w := newWorld(t, guarded.WithRetry(retry.Policy{FirstInterval: time.Second, MaxAttempts: 8}))
	w.answer = func(input string) error {
		if input == "poison" {
			return errDown
		}
		return nil
	}
	poisoned := w.start("poison")
	w.Advance(time.Minute)
	require.Equal(t, events.Running, poisoned.Status().Phase, "alone, it looks like an outage")

	for range 3 {
		w.start("good").Output()
		w.Advance(time.Minute)
	}
	assert.ErrorContains(t, poisoned.Status().Error, string(retry.OutOfAttempts))
}

func TestAPolicysTimeoutEndsTheWait(t *testing.T) {
	policy := thrice
	policy.Timeout = time.Minute
	w := newWorld(t, guarded.WithRetry(policy))
	w.OpenBreaker(fetch.Name(), "")
	early := w.start("")
	w.Advance(30 * time.Second)
	late := w.start("")

	_, err := early.Result()
	require.ErrorIs(t, err, durable.ErrTooLate)
	assert.InDelta(t, time.Minute, w.Elapsed(), float64(10*time.Millisecond))
	w.requireLoad(0, 1)
	w.CloseBreaker(fetch.Name(), "")
	late.Output()
	assert.Len(t, w.calls(), 1)
}

func TestEachKeyHasItsOwnBreaker(t *testing.T) {
	w := newWorld(t, guarded.WithKey(byInput))
	sick := "https://a.example/" + string(bytes.Repeat([]byte("é"), 200))
	w.answerWith(errDown)
	w.startMany(5, sick)
	w.answerWith(nil)

	assert.Equal(t, events.Running, w.start(sick).Status().Phase)
	assert.Equal(t, events.Completed, w.start(sick+"x").Status().Phase)
	assert.EqualValues(t, "open", w.Gate(fetch.Name(), sick).State)
}

func TestABreakerOutlivesARestart(t *testing.T) {
	a := guarded.WithRetry(thrice)
	w := newWorld(t, a)
	runs := w.trip()
	w.Advance(5 * time.Second)

	w.Deploy(job.Bind(a.Call))
	w.answerWith(nil)
	runs = append(runs, w.start(""))
	w.requireLoad(0, 6)
	finish(runs)
	assert.Equal(t, 10*time.Second, w.Elapsed())
}

func TestWhatAnOperatorOpensStaysOpenUntilClosed(t *testing.T) {
	for _, a := range []activity{guarded, single} {
		w := newWorld(t, a)
		w.start("")
		w.OpenBreaker(fetch.Name(), "")
		runs := w.startMany(3, "")

		w.Advance(365 * 24 * time.Hour)
		w.requireLoad(0, 3)
		w.CloseBreaker(fetch.Name(), "")
		for _, r := range runs {
			assert.Equal(t, events.Completed, r.Status().Phase)
		}
	}
}
