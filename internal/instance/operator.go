package instance

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// reachTimer fires, moves or cancels a timer for an operator.
func (t *turn) reachTimer(l *Letter) bool {
	if t.opening != nil {
		return false
	}
	found := slices.DeleteFunc(t.machine.Timers(), func(timer *events.Event) bool {
		return l.Timer != timer.ID() && l.Timer != timer.TimerName() && l.Timer != strconv.Itoa(timer.Position)
	})
	switch {
	case len(found) == 0:
		return t.refuse(l, mail.Invalid, "instance %q has no pending timer %s", l.Instance, l.Timer)
	case len(found) > 1:
		return t.refuse(l, mail.Invalid, "instance %q has %d pending timers named %s; give the id of one", l.Instance, len(found), l.Timer)
	case l.Type == events.TimerRevoked:
		t.machine.Step(t.now, &events.Event{Type: events.TimerRevoked, Run: found[0].Run, Data: events.Data{Ref: found[0].Position}})
	case l.Data.FireAt.After(t.now):
		t.machine.MoveTimer(t.now, found[0], l.Data.FireAt)
	default:
		t.machine.FireNow(t.now, found[0])
	}
	return t.accept(l, accepted)
}

// reachRetries carries out an operator's order on the calls that it picks.
func (t *turn) reachRetries(l *Letter, order *events.Event) bool {
	if t.opening != nil {
		return false
	}
	if phase := t.machine.Phase(); phase != events.Running {
		return t.refuse(l, mail.Invalid, "instance %q is %s, so its retries cannot be changed", l.Instance, phase)
	}
	action := events.RetryAction(order.Name)
	calls := slices.DeleteFunc(t.machine.Calls(*cmp.Or(l.Pick, new(events.RetryPick))), func(call replay.Standing) bool {
		return action == events.RetryNow && call.State == events.RetryRunning
	})
	if len(calls) == 0 {
		return t.refuse(l, mail.Unmatched, "instance %q has no such call that is waiting to be retried", l.Instance)
	}
	if action == events.RetrySupply {
		if slices.ContainsFunc(calls, func(call replay.Standing) bool { return call.Name != calls[0].Name }) {
			return t.refuse(l, mail.Invalid, "instance %q is retrying several activities; name the one that the result is for", l.Instance)
		}
		for _, call := range calls {
			if err := t.machine.CheckResult(call.At.Position, order.Input); err != nil {
				return t.refuseWith(l, failedVerdict(err))
			}
		}
	}
	for _, call := range calls { // one call's end can end another, or the run; the code ignores an order that is too late
		if action != events.RetryNow || call.State != events.RetryWaiting {
			data := events.Data{Name: call.Name, Ref: call.At.Position, Call: call.Call, Reason: order.Name, Output: order.Input, FireAt: call.NextAt}
			t.machine.Step(t.now, &events.Event{Type: events.RetryOrdered, Data: data})
		} else if timer, _ := t.machine.Open(call.At.Run, call.At.Position); timer != nil {
			t.machine.FireNow(t.now, timer)
		}
	}
	return t.accept(l, mail.Verdict{Count: len(calls)})
}
