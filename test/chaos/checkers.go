package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/events"
)

// checker looks for breaches of one guarantee. It shares no logic with the engine.
type checker struct {
	finds string
	check func(e *evidence, complain complaint)
}

type complaint func(format string, args ...any)

var checkers = []checker{
	{"starts lost", checkStarts},
	{"events lost, repeated or out of order", checkEvents},
	{"turns lost or rewritten", checkTurns},
	{"outcomes recorded twice", checkOutcomes},
	{"results that the ledger does not bear out", checkResults},
	{"attempts granted after their outcome", checkGrants},
	{"timers early", checkTimers},
	{"instances stuck or failed", checkEnds},
	{"processes that ended by themselves", checkDeaths},
}

func (c checker) violations(e *evidence) (found []string) {
	c.check(e, func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) })
	slices.Sort(found)
	return found
}

func ofType(history []record, kinds ...events.Type) []record {
	return slices.DeleteFunc(slices.Clone(history), func(r record) bool { return !slices.Contains(kinds, r.Type) })
}

func outcomeOf(history []record, command record) (record, bool) {
	i := slices.IndexFunc(history, func(r record) bool { return r.Type.IsOutcome() && r.Ref == command.Position })
	if i < 0 {
		return record{}, false
	}
	return history[i], true
}

// outputOf is what a completed instance returned.
func outputOf(history []record) (output outcome, completed bool) {
	ends := ofType(history, events.ExecutionCompleted)
	return output, len(ends) > 0 && json.Unmarshal(ends[0].Output, &output) == nil
}

// runsOf returns the ledger's entries for the attempt that a TaskScheduled asks for.
func (e *evidence) runsOf(task record) []entry {
	attempt := activity.AttemptOf(task.Event)
	return slices.DeleteFunc(slices.Clone(e.Ledger[task.Instance]), func(run entry) bool {
		return run.Key != attempt.IdempotencyKey || run.Attempt != attempt.Number
	})
}

func checkStarts(e *evidence, complain complaint) {
	for _, o := range e.Orders {
		if starts := ofType(e.Histories[o.ID], events.ExecutionStarted); o.Started && len(starts) != 1 {
			complain("%s: its start was acknowledged, and is recorded %d times", o.ID, len(starts))
		}
	}
}

func checkEvents(e *evidence, complain complaint) {
	for _, o := range e.Orders {
		var acknowledged, recorded []int
		for n := range o.Raised {
			acknowledged = append(acknowledged, n+1)
		}
		for _, raised := range ofType(e.Histories[o.ID], events.EventRaised) {
			var n int
			_ = json.Unmarshal(raised.Input, &n) // zero was never sent
			recorded = append(recorded, n)
		}
		output, completed := outputOf(e.Histories[o.ID])
		switch {
		case o.Started && o.Failure != nil:
			complain("%s: %v", o.ID, o.Failure)
		case o.Started && !slices.Equal(recorded, acknowledged):
			complain("%s: %v were acknowledged, and %v are recorded", o.ID, acknowledged, recorded)
		case completed && !slices.Equal(output.Numbers, acknowledged):
			complain("%s: %v were acknowledged, and the code got %v", o.ID, acknowledged, output.Numbers)
		}
	}
}

func checkTurns(e *evidence, complain complaint) {
	for sequence, seen := range e.Sightings {
		history := e.Histories[seen.Instance]
		replaced := len(history) > 0 && history[0].Lineage != nil && history[0].Sequence > sequence // by continue-as-new
		if e.Turns[sequence] != seen && !replaced {
			complain("%s: its turn %d was read during the run, and is now gone or different", seen.Instance, sequence)
		}
	}
	for id, history := range e.Histories {
		for i, r := range history {
			if r.Position != i+1 || r.Run != history[0].Run {
				complain("%s: event %d of its history is %s", id, i+1, r.ID())
				break
			}
		}
	}
}

func checkOutcomes(e *evidence, complain complaint) {
	for id, history := range e.Histories {
		closed := map[int]bool{}
		for _, r := range history {
			if !r.Type.IsOutcome() {
				continue
			}
			if closed[r.Ref] {
				complain("%s: command %d has a second outcome, at %d", id, r.Ref, r.Position)
			}
			closed[r.Ref] = true
		}
		if ends := ofType(history, events.ExecutionCompleted, events.ExecutionFailed); len(ends) > 1 {
			complain("%s: it ended %d times", id, len(ends))
		}
	}
}

// checkResults compares what ran, what is recorded and what the code returned.
func checkResults(e *evidence, complain complaint) {
	for id, history := range e.Histories {
		var input job
		_ = json.Unmarshal(history[0].Input, &input) // the comparison with the output shows a wrong one
		tokens, runs := input.SoFar.Tokens, 0
		for _, task := range ofType(history, events.TaskScheduled) {
			ran := e.runsOf(task)
			runs += len(ran)
			result, closed := outcomeOf(history, task)
			var token string
			switch {
			case !closed:
			case result.Type == events.TaskFailed && (len(ran) == 0 || input.Backoff == 0 || task.Attempt > 1):
				complain("%s: attempt %d of task %d was spent on: %v", id, task.Attempt, task.Position, result.Failure)
			case result.Type == events.TaskFailed:
			case json.Unmarshal(result.Output, &token) != nil || !slices.ContainsFunc(ran, func(run entry) bool { return run.Token == token }):
				complain("%s: no run of task %d returned %s", id, task.Position, result.Output)
			default:
				tokens = append(tokens, token)
			}
		}
		if runs < len(e.Ledger[id]) && history[0].Lineage == nil {
			complain("%s: an activity ran that its history does not ask for", id)
		}
		if input.Child {
			child, _ := outputOf(e.Histories[childOf(id)])
			tokens = child.Tokens
		}
		if output, completed := outputOf(history); completed && (len(tokens) == 0 || !slices.Equal(output.Tokens, tokens)) {
			complain("%s: it returned %v, and its history has %v", id, output.Tokens, tokens)
		}
	}
}

// grantAge is how old a grant may be when its run begins: a worker asks again about one that is a second old,
// and a busy machine gets another second. The ledger sees only the beginning.
const grantAge = 2 * time.Second

func checkGrants(e *evidence, complain complaint) {
	for id, history := range e.Histories {
		for _, task := range ofType(history, events.TaskScheduled) {
			result, closed := outcomeOf(history, task)
			for _, run := range e.runsOf(task) {
				if late := run.Began.Sub(result.Stored); closed && late-e.frozen(run.Process, result.Stored, run.Began) > grantAge {
					complain("%s: %s began task %d %v after its outcome was stored", id, run.Process, task.Position, late)
				}
			}
		}
	}
}

// frozen is for how long a process was frozen within a span of time.
func (e *evidence) frozen(process string, from, to time.Time) (total time.Duration) {
	for _, f := range e.Freezes {
		if f.Process == process {
			total += max(0, min(to.Sub(from), f.Ended.Sub(f.Began), f.Ended.Sub(from), to.Sub(f.Began)))
		}
	}
	return total
}

// checkTimers goes by the server's clock and the ledger's: a turn's own time is never before a fire time.
func checkTimers(e *evidence, complain complaint) {
	for _, o := range e.Orders {
		history := e.Histories[o.ID]
		for _, timer := range ofType(history, events.TimerCreated) {
			due := timer.Time.Add(o.Job.Sleep + o.Job.Backoff)
			if fired, closed := outcomeOf(history, timer); closed && fired.Stored.Before(due) {
				complain("%s: timer %d fired %v early", o.ID, timer.Position, due.Sub(fired.Stored))
			}
			for _, task := range ofType(history, events.TaskScheduled) {
				if runs := e.runsOf(task); task.Position > timer.Position && len(runs) > 0 && runs[0].Began.Before(due) {
					complain("%s: the step after timer %d began %v early", o.ID, timer.Position, due.Sub(runs[0].Began))
				}
			}
		}
	}
}

func checkEnds(e *evidence, complain complaint) {
	for _, o := range e.Orders {
		history := e.Histories[o.ID]
		switch _, completed := outputOf(history); {
		case !o.Started:
			complain("%s: its caller is not through: %v", o.ID, o.Failure)
		case len(history) == 0:
			complain("%s: it has no history", o.ID)
		case !completed:
			last := history[len(history)-1]
			complain("%s: its history ends with %s, stored at %s", o.ID, last.Type.Short(), last.Stored.Format(time.StampMilli))
		}
	}
}

func checkDeaths(e *evidence, complain complaint) {
	for _, death := range e.Deaths {
		complain("%s", death)
	}
}
