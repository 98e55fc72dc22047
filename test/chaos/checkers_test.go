package main

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

func (e *evidence) clone() *evidence {
	c := *e
	c.Orders, c.Turns, c.Ledger, c.Histories = slices.Clone(e.Orders), maps.Clone(e.Turns), maps.Clone(e.Ledger), maps.Clone(e.Histories)
	for id := range c.Ledger {
		c.Ledger[id] = slices.Clone(c.Ledger[id])
	}
	for id := range c.Histories {
		c.Histories[id] = slices.Clone(c.Histories[id])
		for i, r := range c.Histories[id] {
			c.Histories[id][i].Event = new(*r.Event)
		}
	}
	return &c
}

func (e *evidence) first(id string, kind events.Type) *record {
	return &e.Histories[id][slices.IndexFunc(e.Histories[id], func(r record) bool { return r.Type == kind })]
}

func (e *evidence) runAgain(id string, after time.Duration) {
	again := e.Ledger[id][0]
	again.Token, again.Began = "again", e.first(id, events.TaskCompleted).Stored.Add(after)
	e.Ledger[id] = append(e.Ledger[id], again)
}

// Each case takes the evidence of a real run, and changes it as a fault in the engine would have.
func TestEachCheckerCanFail(t *testing.T) {
	t.Parallel()
	const plain, listener, sleeper = "i0", "i1", "i2"
	jobs := []job{{}, {Events: 2}, {Sleep: 600 * time.Millisecond}}
	sound := try(t, settings{servers: 1}, func(ctx context.Context, r *run) error {
		return r.traffic.spread(ctx, len(jobs), 0, func() job { return jobs[r.traffic.count()] })
	})

	const starts, raises, turns, outcomes, results, grants, timers, ends, deaths = 0, 1, 2, 3, 4, 5, 6, 7, 8
	failed := map[int]bool{}
	for name, c := range map[string]struct {
		checker int
		harm    func(*evidence)
	}{
		"a start is lost":           {starts, func(e *evidence) { delete(e.Histories, plain) }},
		"a start is recorded twice": {starts, func(e *evidence) { e.Histories[plain] = append(e.Histories[plain], e.Histories[plain][0]) }},
		"an event is lost":          {raises, func(e *evidence) { e.Orders[1].Raised++ }},
		"an event is refused":       {raises, func(e *evidence) { e.Orders[1].Failure = errors.New("no such instance") }},
		"an event comes twice": {raises, func(e *evidence) {
			e.Histories[listener] = append(e.Histories[listener], *e.first(listener, events.EventRaised))
		}},
		"the code gets events out of order": {raises, func(e *evidence) {
			e.first(listener, events.ExecutionCompleted).Output = []byte(`{"numbers": [2, 1]}`)
		}},
		"a turn is lost":      {turns, func(e *evidence) { delete(e.Turns, 1) }},
		"a turn is rewritten": {turns, func(e *evidence) { e.Turns[1] = sighting{e.Turns[1].Instance, e.Turns[1].Sum + 1} }},
		"two owners write":    {turns, func(e *evidence) { e.first(plain, events.TaskCompleted).Position-- }},
		"a task has two outcomes": {outcomes, func(e *evidence) {
			e.Histories[plain] = append(e.Histories[plain], *e.first(plain, events.TaskCompleted))
		}},
		"a timer fires twice": {outcomes, func(e *evidence) {
			e.Histories[sleeper] = append(e.Histories[sleeper], *e.first(sleeper, events.TimerFired))
		}},
		"a result comes from nowhere": {results, func(e *evidence) { delete(e.Ledger, plain) }},
		"an attempt is spent": {results, func(e *evidence) {
			spent := e.first(plain, events.TaskCompleted)
			spent.Type, spent.Failure = events.TaskFailed, events.NewFailure(context.Canceled)
		}},
		"an activity runs unasked": {results, func(e *evidence) { e.Ledger[plain] = append(e.Ledger[plain], entry{Key: "other"}) }},
		"the code gets another result": {results, func(e *evidence) {
			e.first(plain, events.ExecutionCompleted).Output = []byte(`{"tokens": ["other"]}`)
		}},
		"a closed task runs": {grants, func(e *evidence) { e.runAgain(plain, 3*time.Second) }},
		"a closed task runs well after a freeze": {grants, func(e *evidence) {
			e.runAgain(plain, 9*time.Second)
			run := e.Ledger[plain][0]
			e.Freezes = []freeze{{run.Process, run.Began, run.Began.Add(4 * time.Second)}}
		}},
		"a timer is stored early": {timers, func(e *evidence) {
			e.first(sleeper, events.TimerFired).Stored = e.first(sleeper, events.TimerCreated).FireAt.Add(-time.Millisecond)
		}},
		"the step after a timer is early": {timers, func(e *evidence) {
			e.Ledger[sleeper][0].Began = e.first(sleeper, events.TimerCreated).FireAt.Add(-time.Millisecond)
		}},
		"an instance is stuck": {ends, func(e *evidence) { e.Histories[sleeper] = e.Histories[sleeper][:2] }},
		"a process crashes":    {deaths, func(e *evidence) { e.Deaths = []string{"worker-1"} }},
	} {
		harmed := sound.clone()
		c.harm(harmed)
		assert.NotEmpty(t, checkers[c.checker].violations(harmed), name)
		assert.Error(t, harmed.report(io.Discard), name)
		failed[c.checker] = true
	}
	assert.Len(t, failed, len(checkers), "a checker has no case")
	require.NoError(t, sound.report(io.Discard))
}
