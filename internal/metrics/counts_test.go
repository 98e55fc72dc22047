package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/schedule"
)

var (
	laps = durable.NewOrchestration[int, int]("laps")
	nap  = durable.NewOrchestration[int, int]("nap")
)

func code() []durable.Binding {
	return []durable.Binding{
		oneStep.Bind(step.WithRetry(retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 3, Park: true}).Call),
		step.Bind(func(ctx context.Context, how string) (string, error) {
			switch first := activity.Info(ctx).Number == 1; {
			case how == "panic" && first:
				panic("oops")
			case how == "broken":
				return "", errors.New("down")
			case how == "hang":
				<-ctx.Done()
				return "", ctx.Err()
			}
			return how, nil
		}),
		laps.Bind(func(ctx *durable.Context, left int) (int, error) {
			if left%2 == 1 { // so that some runs end in the turn that starts them
				if err := ctx.Sleep(time.Millisecond); err != nil {
					return 0, err
				}
			}
			if left == 0 {
				return 0, nil
			}
			return laps.ContinueAsNew(left - 1)
		}),
		nap.Bind(func(ctx *durable.Context, _ int) (int, error) { return 0, ctx.Sleep(time.Hour) }),
	}
}

func TestAttemptsRetriesAndEndsAreCounted(t *testing.T) {
	s := newScraped(t)
	s.orchestrator(code()...)
	s.worker(code()...)
	s.must(testenv.Call(s.Env, oneStep, "well"))
	s.must(testenv.Call(s.Env, oneStep, "panic"))
	broken, hanging := testenv.Start(s.Env, oneStep, "broken"), testenv.Start(s.Env, oneStep, "hang")
	s.until(1, "calls_parked_total", "one-step")
	s.until(1, "attempts_running", "step")
	s.must(s.Client.Retry(s.Ctx, broken.ID, events.RetryGiveUp, client.RetryPick{}))
	s.must(s.Client.Cancel(s.Ctx, hanging.ID, ""))

	s.until(4, "instances_ended_total", "one-step")
	s.until(4, "instances_started_total", "one-step")
	s.until(4, "instance_duration_seconds")
	for status, count := range map[string]float64{"Completed": 2, "Failed": 1, "Cancelled": 1} {
		s.until(count, "instances_ended_total", status)
	}
	for outcome, count := range map[string]float64{"completed": 2, "panicked": 1, "failed": 3, "cancelled": 1} {
		s.until(count, "attempts_total", "step", outcome)
	}
	s.until(7, "attempt_duration_seconds")
	s.until(0, "attempts_running")
	s.until(3, "retries_total")
	s.until(1, "operator_acts_total", "retry-give-up")
	s.until(2, "operator_acts_total")
	assert.Equal(t, s.sum("turns_total"), s.sum("turn_duration_seconds"))
	assert.Greater(t, s.sum("turns_total"), 8.0)
}

func TestAnAttemptThatTimesOutOrLosesItsWorkerIsNoFailure(t *testing.T) {
	s := newScraped(t)
	hasty := durable.NewOrchestration[string, string]("hasty")
	s.orchestrator(append(code(), hasty.Bind(step.WithRetry(retry.Policy{FirstInterval: time.Second, MaxAttempts: 1, AttemptTimeout: time.Millisecond}).Call))...)
	worker := s.worker(code()...)
	testenv.Start(s.Env, hasty, "hang")
	s.until(1, "attempts_total", "timed_out")
	testenv.Start(s.Env, oneStep, "hang")
	s.until(1, "attempts_running")
	worker.Stop()
	s.until(1, "attempts_total", "abandoned")
	s.until(2, "attempts_total")
}

func TestContinuingAsNewIsOneInstanceAndLosesNoTimer(t *testing.T) {
	s := newScraped(t)
	s.orchestrator(code()...)
	s.must(testenv.Call(s.Env, laps, 6))
	s.until(1, "instances_started_total")
	s.until(1, "instances_ended_total")
	s.until(3, "timer_lateness_seconds")
}

func TestOperatorsActsAreCountedWhenTheyTakeEffect(t *testing.T) {
	s := newScraped(t)
	s.orchestrator(code()...)
	id := testenv.Start(s.Env, nap, 0).ID
	timer := s.UntilRecorded(id, events.TimerCreated, 1)[0].ID()
	s.must(s.Client.Suspend(s.Ctx, id, ""))
	s.must(s.Client.Resume(s.Ctx, id, ""))
	s.must(s.Client.MoveTimer(s.Ctx, id, timer, time.Now().Add(2*time.Hour)))
	s.must(s.Client.FireTimer(s.Ctx, id, timer))
	_, _ = s.Client.Terminate(s.Ctx, id, "") // too late
	s.until(1, "rejections_total", "finished")
	for _, act := range []string{"suspend", "resume", "timer-move", "timer-fire"} {
		s.until(1, "operator_acts_total", act)
	}
	s.until(4, "operator_acts_total")
	assert.Positive(t, s.sum("cache_misses_total"), "an instance that sleeps for an hour leaves the cache")
}

func TestAPublisherMakesNoSeries(t *testing.T) {
	s := newScraped(t)
	s.orchestrator(code()...)
	s.until(1, "hub_up")
	s.must(s.Client.OpenBreaker(s.Ctx, "first", "", ""))
	s.until(1, "breakers", "(other)", "open")
	series := func() (count int) {
		for _, family := range s.families() {
			count += len(family.Metric)
		}
		return count
	}
	before := series()
	for n := range 10 {
		name := fmt.Sprint("made-up-", n)
		s.must(s.Client.StartJSON(s.Ctx, name, nil, client.WithID(name)))
		s.must(s.Client.RaiseJSON(s.Ctx, name, name, nil))
		s.must(s.Client.OpenBreaker(s.Ctx, name, name, ""))
		s.must(s.Conn.RequestWithContext(s.Ctx, "durajet.test.start."+name, []byte("not JSON")))
		s.must(s.Conn.RequestWithContext(s.Ctx, "durajet.test.task."+name, []byte("{}")))
	}
	s.until(10, "instances_blocked", "(other)")
	s.until(10, "instances_started_total", "(other)")
	s.until(10, "rejections_total", "invalid")
	s.until(11, "breakers", "(other)", "open")
	s.until(10, "hub_backlog_tasks", "(other)")
	assert.Equal(t, before, series())
}

func TestScheduleTicksAreCountedOnceThroughACodecAndATakeover(t *testing.T) {
	s := newScraped(t)
	sealed, err := aesgcm.New(make([]byte, 32))
	require.NoError(t, err)
	s.Client, err = client.New(s.Ctx, s.Conn, testenv.Hub, client.WithCodec(sealed))
	require.NoError(t, err)
	bindings := append(code(), durable.UseCodec(sealed))
	first := s.orchestrator(bindings...)
	spec, err := schedule.Of(schedule.Spec{Every: durable.Duration(time.Second)}, nap, 0)
	require.NoError(t, err)
	s.must(s.Client.SaveSchedule(s.Ctx, "often", spec))
	s.Until("a tick overlaps", func() bool { return s.pause() && s.sum("schedule_ticks_skipped_total", "overlap") > 0 })
	first.Stop()
	s.orchestrator(bindings...)
	s.must(s.Client.PauseSchedule(s.Ctx, "often"))

	var described *schedule.Description
	s.Until("a paused tick is counted, and no tick twice", func() bool {
		described, err = s.Client.Schedule(s.Ctx, "often")
		return s.pause() && err == nil && described.SkippedBy[schedule.Paused] > 0 && s.sum("schedule_ticks_skipped_total") == float64(described.Skipped)
	})
	s.until(float64(described.SkippedBy[schedule.Overlapped]), "schedule_ticks_skipped_total", "overlap")
	s.until(1, "schedule_ticks_started_total")
	s.until(2, "operator_acts_total", "schedule")
}
