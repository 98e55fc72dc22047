package durabletest

import (
	"cmp"
	"strconv"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
)

// Gate is the breaker and the limits of one activity and key. Its State is "closed", "open", "probing" or "ramping".
type Gate = gate.Status

// Gate says how an activity's breaker and limits stand. key is empty for an activity with none.
func (h *Hub) Gate(activity, key string) Gate {
	h.t.Helper()
	keeper := h.instances[events.GateID(activity, key)]
	if keeper == nil || keeper.phase == "" {
		return Gate{Activity: activity, Key: key, Circuit: gate.Circuit{State: gate.Closed}}
	}
	status, err := Query(keeper, gate.Inspect, struct{}{})
	h.must(err)
	return status
}

// OpenBreaker holds an activity's tasks until CloseBreaker, as an operator can.
func (h *Hub) OpenBreaker(activity, key string) {
	h.t.Helper()
	h.signalGate(activity, key, gate.Signal{Op: gate.Trip, Reason: gate.ByOperator})
}

// CloseBreaker lets the held tasks go, within the activity's limits.
func (h *Hub) CloseBreaker(activity, key string) {
	h.t.Helper()
	h.signalGate(activity, key, gate.Signal{Op: gate.Reset})
}

func (h *Hub) signalGate(activity, key string, signal gate.Signal) {
	h.t.Helper()
	body, err := codec.Marshal(&mail.Pair{Data: encode(h, signal)})
	h.must(cmp.Or(events.CheckName("activity", activity), err))
	h.must(h.ask(&mail.Message{
		Type: events.ExecutionStarted, Instance: events.GateID(activity, key), Run: events.DeriveID("operator", strconv.FormatUint(h.inbox, 10)),
		Data: events.Data{Name: events.GateName, Input: body}, Event: gate.Signals.Name(), Reuse: mail.FinalPhases(),
	}))
}
