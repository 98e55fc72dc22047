package check

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/events"
)

// attempts checks guarantee 4, and the limits.
type attempts struct {
	runs     map[string]int    // by task, and by call
	outputs  map[string]string // the call that made each
	closedAt map[string]time.Time
	running  []execution
}

type execution struct {
	task    *events.Event
	process string
}

func callOf(task *events.Event) string { return "call " + events.ID(task.Run, task.CallPosition()) }

// Granted takes a worker's leave to run a task, which it asked for, or took for granted, at a time.
func (j *Judge) Granted(task *events.Event, asked time.Time) {
	if at, closed := j.closedAt[task.ID()]; closed && at.Before(asked) {
		j.Fail(Attempts, "%s is granted %v after its outcome was recorded", task.ID(), asked.Sub(at))
	}
}

// Began takes the start of an activity, and returns an output that no other has and the number of the run
// within its call. With once, no fault so far excuses a second run; with limited, none excuses a broken limit.
func (j *Judge) Began(task *events.Event, process string, once, limited bool) (output string, run int) {
	id, call := task.ID(), callOf(task)
	if j.runs[id]++; once && j.runs[id] > 1 {
		j.Fail(Attempts, "%s runs twice, with no crash, freeze or lost connection", id)
	}
	if limited && task.Gate != nil && task.Gate.AtOnce > 0 {
		others := slices.DeleteFunc(slices.Clone(j.running), func(e execution) bool { return e.task.Name != task.Name || e.task.ID() == id })
		if len(others) >= task.Gate.AtOnce {
			j.Fail(Limits, "%s begins while %s runs", id, others[0].task.ID())
		}
	}
	j.runs[call]++
	output = "output " + strconv.Itoa(len(j.outputs))
	j.outputs[output], j.running = call, append(j.running, execution{task, process})
	return output, j.runs[call]
}

// checkRate holds a gate to no more admissions in a second than its rate, 3% and one task.
func (j *Judge) checkRate(r *run, e *events.Event) {
	if e.Type != events.EventSent || r.id != events.GateID("rated", "") || bytes.Contains(e.Input, []byte(`"refusal"`)) {
		return
	}
	r.admitted = append(slices.DeleteFunc(r.admitted, func(at time.Time) bool { return e.Time.Sub(at) >= time.Second }), e.Time)
	if float64(len(r.admitted)) > 1.03*script.PerSecond+1 {
		j.Fail(Limits, "with %s, %d tasks are admitted in a second", e.ID(), len(r.admitted))
	}
}

// Ended takes the end of an activity.
func (j *Judge) Ended(task *events.Event, process string) {
	j.running = slices.DeleteFunc(j.running, func(e execution) bool { return e == execution{task, process} })
}

// Gone takes a crash.
func (j *Judge) Gone(process string) {
	j.running = slices.DeleteFunc(j.running, func(e execution) bool { return e.process == process })
}

// Closed takes an owner's word that it needs a task's result no more.
func (j *Judge) Closed(task *events.Event) {
	if r := j.current[task.Instance]; r != nil && r.name() == task.Run && r.opened(task.Position) != nil {
		j.Fail(Durable, "the result of %s is acknowledged, and is not recorded", task.ID())
	}
}

func (j *Judge) checkOutcome(r *run, e *events.Event, rewinding bool) {
	if !e.Type.IsOutcome() || e.Type == events.TimerFired {
		return
	}
	command := r.opened(e.Ref)
	if command == nil {
		j.Fail(Attempts, "%s is an outcome of %d, which is not open", e.ID(), e.Ref)
		return
	}
	if _, closed := j.closedAt[command.ID()]; closed && !rewinding && !slices.ContainsFunc(r.all, isRewind) {
		j.Fail(Attempts, "%s has a second outcome", command.ID())
	}
	j.closedAt[command.ID()] = j.now()
	if e.Type == events.TaskFailed && e.Failure != nil && e.Failure.Stack != "" && e.Failure.Stack != command.ID() {
		j.Fail(Attempts, "%s ends with the failure of %s", command.ID(), e.Failure.Stack)
	}
	if output := unquote(e.Output); e.Type == events.TaskCompleted && output != "supplied" && j.outputs[output] != callOf(command) {
		j.Fail(Attempts, "%s completes with %q, which no run of it gave", command.ID(), output)
	}
}

func isRewind(e *events.Event) bool { return e.Type == events.ExecutionRewound }
