package metrics

import (
	"maps"
	"slices"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/schedule"
)

const (
	timerFire   = "timer-fire"
	retryPrefix = "retry-"
)

var (
	actsByType = map[events.Type]string{
		events.ExecutionCancelRequested: "cancel", events.ExecutionTerminated: "terminate", events.ExecutionSuspended: "suspend",
		events.ExecutionResumed: "resume", events.ExecutionRewound: "rewind", events.TimerMoved: "timer-move", events.TimerRevoked: "timer-cancel",
	}
	// Whatever reaches one of the engine's own orchestrations from outside is an order.
	actsByKeeper = map[string]string{events.GateName: "breaker", schedule.Keeper.Name(): "schedule"}
)

func allActs() []string {
	acts := slices.AppendSeq(slices.Collect(maps.Values(actsByType)), maps.Values(actsByKeeper))
	for _, action := range events.RetryActions() {
		acts = append(acts, retryPrefix+string(action))
	}
	return append(acts, timerFire)
}

// actOf names the order in a message from outside, or is empty for one that holds none.
func actOf(state *replay.State, m *mail.Message) string {
	switch {
	case m.Type == events.RetryOrdered:
		return retryPrefix + m.Data.Name
	case m.Type == events.TimerMoved && m.Data.FireAt.IsZero():
		return timerFire
	case m.Type == events.ExecutionStarted || m.Type == events.EventRaised:
		return actsByKeeper[state.Started.Name]
	default:
		return actsByType[m.Type]
	}
}
