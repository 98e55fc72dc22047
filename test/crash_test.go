package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/events"
)

const (
	firstWait = 250 * time.Millisecond
	// shortWait ends while the victim is dead, and longWait after it is back.
	shortWait = 4 * time.Second
	longWait  = 14 * time.Second
	// lateness is less than the outage, so that a wait that began anew at the restart would exceed it.
	lateness = 3 * time.Second
)

func TestKillDuringBackoffsAndTimers(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"orchestrator", "worker", "nats"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, orchestrator, worker := newDemo(t)
			victim := map[string]*process{"orchestrator": orchestrator, "worker": worker, "nats": s.server}[name]

			s.start("flaky", "long-backoff", `{"failures": 9, "retry": {"firstInterval": "250ms", "maxAttempts": 3, "backoff": 56}}`)
			s.start("sleep", "long-timer", `{"for": "14s"}`)
			s.untilRecorded("long-backoff", events.TimerCreated, 2)
			s.untilRecorded("long-timer", events.TimerCreated, 1)
			s.start("flaky", "short-backoff", `{"failures": 3, "retry": {"firstInterval": "250ms", "maxAttempts": 9, "backoff": 16, "maxInterval": "4s"}}`)
			backoff := s.untilRecorded("short-backoff", events.TimerCreated, 2)
			s.start("sleep", "short-timer", `{"for": "4s"}`)
			timer := s.untilRecorded("short-timer", events.TimerCreated, 1)

			victim.stop(syscall.SIGKILL)
			require.True(t, time.Now().Before(backoff.FireAt), "the kill must come during the waits")
			until(t, "the short waits are overdue", func() bool { return time.Now().After(timer.FireAt) })
			restarted := victim.again()

			s.requireOutput("short-backoff", `{"attempts": 4}`)
			s.checkAttempts("short-backoff", 4)
			s.checkWaits("short-backoff", firstWait, shortWait, shortWait)

			exhausted := s.wait("long-backoff")
			require.Equal(t, events.Failed, exhausted.Phase)
			assert.ErrorIs(t, exhausted.Error, examples.ErrUnavailable)
			s.checkAttempts("long-backoff", 3)
			s.checkWaits("long-backoff", firstWait, longWait)

			s.checkSleep("short-timer", shortWait)
			s.checkSleep("long-timer", longWait)
			s.checkPunctual("long-backoff")
			s.checkPunctual("long-timer")

			log := worker.log()
			if victim == worker {
				log += restarted.log()
			}
			for id, want := range map[string]int{"short-backoff": 4, "long-backoff": 3, "short-timer": 1, "long-timer": 1} {
				assert.Equal(t, want, timesRun(log, id), "attempts that workers ran for %s", id)
			}
		})
	}
}

// Waits this brief have no stored record, so they come back by another way.
func TestKillDuringBriefBackoffs(t *testing.T) {
	const attempts, wait = 12, 400 * time.Millisecond
	t.Parallel()
	for _, name := range []string{"orchestrator", "nats"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, orchestrator, _ := newDemo(t)
			victim := map[string]*process{"orchestrator": orchestrator, "nats": s.server}[name]
			s.start("flaky", "brief", `{"failures": 11, "retry": {"firstInterval": "400ms", "maxAttempts": 20}}`)
			s.untilRecorded("brief", events.TimerCreated, 2)
			victim.stop(syscall.SIGKILL)
			victim.again()

			s.requireOutput("brief", `{"attempts": 12}`)
			s.checkAttempts("brief", attempts)
			s.checkWaits("brief", slices.Repeat([]time.Duration{wait}, attempts-1)...)
		})
	}
}

// checkAttempts checks that attempts count up from 1, and that each has one outcome.
func (s *system) checkAttempts(id string, want int) {
	s.t.Helper()
	scheduled := s.recorded(id, events.TaskScheduled)
	outcomes := append(s.recorded(id, events.TaskFailed), s.recorded(id, events.TaskCompleted)...)
	require.Len(s.t, scheduled, want, id)
	require.Len(s.t, outcomes, want, id)
	fired := s.recorded(id, events.TimerFired)
	require.Len(s.t, fired, want-1, id)
	for i, task := range scheduled {
		assert.Equal(s.t, i+1, task.Attempt, id)
		assert.Equal(s.t, task.Position, outcomes[i].Ref, id)
		if i > 0 {
			assert.Greater(s.t, task.Position, fired[i-1].Position, "%s: attempt %d came before its back-off ended", id, i+1)
		}
	}
}

// checkWaits checks that an instance set exactly these timers, and that each fired once and not early.
func (s *system) checkWaits(id string, want ...time.Duration) {
	s.t.Helper()
	created, fired := s.recorded(id, events.TimerCreated), s.recorded(id, events.TimerFired)
	require.Len(s.t, created, len(want), id)
	require.Len(s.t, fired, len(want), id)
	for i, timer := range created {
		assert.Equal(s.t, want[i], timer.FireAt.Sub(timer.Time), "%s: wait %d", id, i+1)
		assert.Equal(s.t, timer.Position, fired[i].Ref, id)
		// A turn's time is never before a fire time that it delivers, so only the server's clock can show an early one.
		stored := s.storedAt(fired[i])
		assert.False(s.t, stored.Before(timer.FireAt), "%s: wait %d was due at %v and ended at %v", id, i+1, timer.FireAt, stored)
	}
}

func (s *system) checkSleep(id string, want time.Duration) {
	s.t.Helper()
	status := s.wait(id)
	require.Equal(s.t, events.Completed, status.Phase, id)
	var wakeup examples.Wakeup
	require.NoError(s.t, json.Unmarshal(status.Output, &wakeup))
	assert.Equal(s.t, want, wakeup.Due.Sub(s.recorded(id, events.ExecutionStarted)[0].Time), id)
	assert.False(s.t, wakeup.Woke.Before(wakeup.Due), "%s woke early: %+v", id, wakeup)
	s.checkWaits(id, want)
}

// checkPunctual checks that the outage did not put off an instance's last timer.
func (s *system) checkPunctual(id string) {
	s.t.Helper()
	created, fired := s.recorded(id, events.TimerCreated), s.recorded(id, events.TimerFired)
	assert.WithinDuration(s.t, created[len(created)-1].FireAt, fired[len(fired)-1].Time, lateness, id)
}

func timesRun(workerLog, id string) (count int) {
	for line := range strings.Lines(workerLog) {
		if strings.Contains(line, "activity ran") && strings.Contains(line, id) {
			count++
		}
	}
	return count
}
