package replaytest

import (
	"slices"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/retry"
)

func (i *Instance) carryOut(effect replay.Effect) {
	h, e := i.hub, effect.Subject
	switch effect.Action {
	case replay.RunTask:
		if !h.held[e.Name] {
			h.later(func() { h.runTask(e) })
		}
	case replay.CancelTask:
		h.aborted[e.ID()] = true
	case replay.SetTimer:
		h.timers = append(h.timers, e)
	case replay.ClearTimer:
		h.timers = slices.DeleteFunc(h.timers, func(timer *events.Event) bool { return timer.ID() == e.ID() })
	case replay.StartChild:
		start := i.machine.ChildStart(e)
		h.later(func() { h.startChild(start) })
	case replay.CancelChild:
		h.later(func() { h.stopChild(e, events.ExecutionCancelRequested) })
	case replay.TerminateChild:
		h.later(func() { h.stopChild(e, events.ExecutionTerminated) })
	case replay.ReportEnd:
		if parent := i.machine.Started.Parent; parent != nil {
			h.later(func() { h.post(replay.ChildOutcome(parent, e.Output, e.Failure)) })
		}
	}
}

func (h *Hub) post(outcome *events.Event) { h.instances[outcome.Instance].offer(outcome) }

func (h *Hub) startChild(start *events.Event) {
	if old := h.instances[start.Instance]; old != nil && (start.Parent.Call == 0 || !old.machine.Phase().Final()) {
		h.post(replay.ChildOutcome(start.Parent, nil, events.NewFailure(retry.Permanent(durable.ErrExists))))
		return
	}
	h.begin(start)
}

func (h *Hub) stopChild(created *events.Event, how events.Type) {
	if child := h.instances[created.Child]; child != nil && child.machine.FirstRun() == replay.ChildRun(created) {
		child.offer(&events.Event{Type: how})
	}
}
