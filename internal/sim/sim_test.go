package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/sim"
)

// reached is what the seeds must make happen, or their passing would say nothing of it.
var reached = strings.Fields(`
	crash freeze usurp loss echo stall drift lag eviction handover overflow Purged Forgotten Query Tick
	ExecutionStarted ExecutionCompleted ExecutionFailed ExecutionCancelled ExecutionTerminated ExecutionBlocked
	ExecutionUnblocked ExecutionSuspended ExecutionResumed ExecutionRewound ExecutionCancelRequested ContinueAsNew
	TaskScheduled TaskCompleted TaskFailed TaskCancelRequested TaskHeld TaskAdmitted RetryParked RetryOrdered RetryStopped
	TimerCreated TimerFired TimerCancelled TimerMoved TimerRevoked EventRaised EventSent Delivered
	SubOrchestrationInstanceCreated SubOrchestrationInstanceCompleted SubOrchestrationInstanceFailed
	SubOrchestrationInstanceCancelRequested UpdateRequested UpdateCompleted SideEffectRecorded PatchMarked CustomStatusSet`)

func traceOf(seed uint64) string {
	var trace strings.Builder
	sim.Run(seed, &trace)
	return trace.String()
}

func TestTheGuaranteesHoldForAThousandSeeds(t *testing.T) {
	summary := sim.RunRange(1, 1000, 1)
	if len(summary.Failed) > 0 {
		failed := summary.Failed[0]
		t.Fatalf("%s\nseed %d: %v\nTo see it again: go run ./internal/sim/seeds -trace %[2]d", traceOf(failed.Seed), failed.Seed, failed.Violation)
	}
	for _, name := range reached {
		assert.Positive(t, summary.Counts[name], name)
	}
}

func TestASeedGivesTheSameRun(t *testing.T) {
	for seed := uint64(1); seed <= 60; seed++ {
		var trace strings.Builder
		require.Equal(t, sim.Run(seed, nil), sim.Run(seed, &trace), "tracing changes seed %d", seed)
		require.Equal(t, trace.String(), traceOf(seed), "seed %d", seed)
	}
	assert.NotEqual(t, traceOf(1), traceOf(2))
}
