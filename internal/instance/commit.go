package instance

import (
	"context"
	"slices"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// longHistory is the length at which a run is reported.
const longHistory = 10_000

// commit makes history the outbox: what earlier turns may have left unsent goes first, then the turn is
// stored, then its own effects are sent.
func (i *Instance) commit(ctx context.Context, t *turn) error {
	if t.machine == nil {
		return nil
	}
	state, sent, effects := t.machine.State, t.storedLength, t.machine.TakeEffects()
	if t.newRun {
		sent = 0
	}
	fresh := slices.IndexFunc(effects, func(e replay.Effect) bool { return e.Cause > sent })
	if fresh < 0 {
		fresh = len(effects)
	}
	if t.replaced != nil {
		if err := i.send(ctx, t.replaced, t.replaced.TakeEffects(), true); err != nil {
			return err
		}
	}
	if err := i.send(ctx, state, effects[:fresh], true); err != nil {
		return err
	}
	unanswered := func(e replay.Effect) bool { return isUnanswered(state, e) }
	i.owes = slices.ContainsFunc(effects[fresh:], unanswered)
	if t.changed() {
		if err := i.store(ctx, t, sent); err != nil {
			return err
		}
		if err := i.send(ctx, state, effects[fresh:], false); err != nil {
			return err
		}
	}
	// No receipt will be recorded to show that a finished run's messages went. Without a mark, an owner could
	// send them again next year, when the receiver no longer knows them for repeats, and retention could not tell.
	if state.Phase().Final() && slices.ContainsFunc(effects, unanswered) {
		return i.append(ctx, state, state.Length, t.mark, nil, false)
	}
	return nil
}

// isUnanswered reports whether an effect is a message whose arrival the history of a finished run will not show.
// The reply to a parent is not counted, because the parent's history does.
func isUnanswered(state *replay.State, e replay.Effect) bool {
	switch e.Action {
	case replay.CancelChild, replay.TerminateChild:
		return true
	case replay.TellGate:
		return e.Passage.Ticket != 0
	case replay.ReportEnd:
		return state.Parent != nil && state.Parent.Notify != ""
	default:
		return replay.IsDelivery(e.Subject)
	}
}

func (i *Instance) store(ctx context.Context, t *turn, sent int) error {
	state, turn := t.machine.State, t.machine.TakeEvents()
	for k, decision := range t.accepted {
		if decision.verdict = &t.accepted[k].Verdict; decision.Type == events.ExecutionStarted && decision.Run == state.FirstRun() {
			i.starter = decision.Reply
		}
	}
	if err := i.append(ctx, state, sent, t.mark, turn, t.newRun); err != nil {
		return err
	}
	if blocked := state.Blocked; blocked != nil && blocked.Position > sent {
		i.Log.Error("an instance is blocked", "instance", i.id, "orchestration", state.Started.Name, "reason", blocked.Block)
	}
	if sent < longHistory && state.Length >= longHistory {
		i.Log.Warn("a history is long; consider continue-as-new", "instance", i.id, "events", state.Length)
	}
	i.observe(t, turn, sent)
	if state.Started.Name == events.GateName {
		return i.announceGate(ctx, state)
	}
	return nil
}

func (i *Instance) append(ctx context.Context, state *replay.State, sent int, mark uint64, batch []*events.Event, newRun bool) error {
	turn := history.Turn{Name: state.Started.Name, Phase: state.Phase(), Sent: sent, Epoch: i.Epoch, Inbox: mark, EventQueues: state.Events}
	turn.Refused = i.head.Refused
	if turn.Late = state.Lateness(sent); newRun {
		turn.Tags = state.Started.Tags
	}
	if turn.Phase.Final() {
		turn.Owes, turn.Caller = i.owes && sent < state.Length, state.Parent
	}
	head, err := i.Host.Append(ctx, i.id, i.head, turn, batch, newRun)
	if err == nil {
		i.head, i.guessed = head, false
	}
	return err
}

// storeMark stores a turn with no events, which makes a refusal hold for good. Otherwise a purge that was
// refused today could be read again after a takeover, when the instance has ended. The refusal is told only
// afterwards, so the mark carries it for an owner that finds the letter unacknowledged.
func (i *Instance) storeMark(ctx context.Context, t *turn, refused *Decision) error {
	if err := i.send(ctx, t.machine.State, t.machine.TakeEffects(), true); err != nil {
		return err
	}
	i.head.Refused = &history.Refused{
		Inbox: refused.Inbox, Kind: string(refused.Verdict.Refusal), Reason: events.Clip(refused.Verdict.Reason, history.MaxError),
	}
	return i.append(ctx, t.machine.State, t.storedLength, t.mark, nil, false)
}

// purge replaces the history of a finished instance, whose effects are all sent, with a tombstone.
func (i *Instance) purge(ctx context.Context, request *Letter) error {
	remains := &history.Remains{Instance: i.id, Inbox: request.Inbox}
	if m := i.machine; m != nil {
		remains.Run, remains.Runs, remains.Parent, remains.Activities = m.Started.Run, m.Starts(), m.Parent, m.OpenActivities()
	}
	request.verdict = &accepted
	head, err := i.Host.Purge(ctx, i.head, remains)
	if err == nil {
		i.Forget()
		i.loaded, i.head = true, head
	}
	return err
}
