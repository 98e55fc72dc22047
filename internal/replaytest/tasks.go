package replaytest

import (
	"encoding/json"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// Hold leaves the tasks of these activities running until the test calls Complete or Fail.
// Any other task runs its binding, and takes no time.
func (h *Hub) Hold(activities ...string) {
	for _, name := range activities {
		h.held[name] = true
	}
}

// Task returns the latest TaskScheduled of an activity.
func (i *Instance) Task(name string) (task *events.Event) {
	i.hub.t.Helper()
	for _, e := range i.Recorded(events.TaskScheduled) {
		if e.Name == name {
			task = e
		}
	}
	require.NotNil(i.hub.t, task, "%s has not called %s", i.ID, name)
	return task
}

// Complete reports that a task returned this JSON.
func (h *Hub) Complete(task *events.Event, output string) {
	h.report(task, json.RawMessage(output), nil)
	h.settle()
}

// Fail reports that a task failed.
func (h *Hub) Fail(task *events.Event, err error) {
	h.report(task, nil, err)
	h.settle()
}

// Aborted reports whether a task's worker was told to cancel it.
func (h *Hub) Aborted(task *events.Event) bool { return h.aborted[task.ID()] }

func (h *Hub) runTask(task *events.Event) {
	if h.Aborted(task) {
		h.report(task, nil, durable.ErrCancelled)
		return
	}
	code := h.registry.Activity(task.Name)
	require.NotNil(h.t, code, "activity %s is neither bound nor held", task.Name)
	output, err := code(activity.WithInfo(h.t.Context(), activity.AttemptOf(task)), task.Input)
	h.report(task, output, err)
}

func (h *Hub) report(task *events.Event, output json.RawMessage, err error) {
	outcome := &events.Event{Type: events.TaskCompleted, Instance: task.Instance, Run: task.Run, Data: events.Data{Ref: task.Position, Output: output}}
	if err != nil {
		outcome.Type, outcome.Failure = events.TaskFailed, events.NewFailure(err)
	}
	h.post(outcome)
}
