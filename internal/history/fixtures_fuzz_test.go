package history_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/retry"
)

var (
	step  = durable.NewActivity[int, int]("step")
	flow  = durable.NewOrchestration[int, int]("flow")
	nudge = durable.NewEvent[int]("nudge")
	add   = durable.NewUpdate[int, int]("add")
	twice = retry.Policy{FirstInterval: time.Second, MaxAttempts: 2, AttemptTimeout: time.Hour}
)

// everything makes each kind of command.
func everything(ctx *durable.Context, sum int) (int, error) {
	add.Handle(ctx, nil, func(ctx *durable.Context, n int) (int, error) { return step.Local().Call(ctx, sum+n) })
	ctx.Patched("patch")
	sum += durable.SideEffect(ctx, func() int { return 1 })
	work, child, deadline := step.WithRetry(twice).Start(ctx, 1), flow.WithRetry(twice).Start(ctx, 2), ctx.After(time.Minute)
	nudge.Send(ctx, "other", 3)
	if won, _ := durable.First(ctx, work, nudge.Next(ctx), deadline); won != work {
		work.Cancel()
	}
	deadline.Cancel()
	if _, err := durable.All(ctx, work, child); errors.Join(durable.SetStatus(ctx, "half"), err) != nil {
		return 0, err
	}
	if _, err := flow.StartDetached(ctx, 4); err != nil {
		return 0, err
	}
	if n, err := step.Call(ctx, 5); err != nil || n%2 == 0 {
		return sum, err
	}
	return flow.ContinueAsNew(sum)
}

// instance is a machine, and the history that its turns have stored.
type instance struct {
	*replay.Machine
	t       testing.TB
	options replay.Options
	history []*events.Event
	now     time.Time
}

func newInstance(t testing.TB) *instance {
	registry, err := durable.NewRegistry(slog.New(slog.DiscardHandler), flow.Bind(everything), step.Bind(nil))
	require.NoError(t, err)
	i := &instance{t: t, options: replay.Options{Catalog: registry}, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	i.Machine = replay.New(i.options)
	t.Cleanup(func() { i.Close() })
	return i
}

func started(t testing.TB) *instance {
	i := newInstance(t)
	i.Step(i.now, &events.Event{Type: events.ExecutionStarted, Instance: "a", Run: "run", Data: events.Data{Name: flow.Name()}})
	i.store()
	return i
}

// load replaces the machine with a cold one, and reports whether the history can be read.
func (i *instance) load(history []*events.Event, queues replay.EventQueues) bool {
	state, err := replay.Fold(history, queues)
	if err == nil {
		i.Close()
		i.history, i.Machine = history, replay.Resume(i.options, state, history)
	}
	return err == nil
}

// store requires that a turn leaves a history that can be read, and that says what the machine does.
func (i *instance) store() {
	turn, err := events.EncodeBatch(i.TakeEvents())
	require.NoError(i.t, err)
	stored, err := events.DecodeBatch(turn)
	require.NoError(i.t, err)
	i.history = slices.Concat(i.history, stored)
	state, err := replay.Fold(i.history, i.Events)
	require.NoError(i.t, err)
	require.Equal(i.t, i.text(i.Status()), i.text(state.Status()))
	i.TakeEffects()
	if i.Continuing() {
		inputs := i.NextRun()
		i.Machine, i.history = replay.New(i.options), nil
		i.Step(i.now, inputs...)
		i.store()
	}
}

func (i *instance) text(status *events.Status) string {
	text, err := json.Marshal(status)
	require.NoError(i.t, err)
	return string(text)
}

// The moves of a script. A byte's low four bits are the move, and its high four pick the command that it is about.
const (
	succeed = iota
	fail
	raise
	update
	cancel
	suspend
	resume
	rewind
	evict
	fireByHand
)

// play does to the instance what an orchestrator could.
func (i *instance) play(script []byte) {
	for _, b := range script[:min(len(script), 40)] {
		i.now = i.now.Add(time.Second)
		open := slices.DeleteFunc(slices.Clone(i.history), func(e *events.Event) bool {
			command, _ := i.Open(e.Run, e.Position)
			return command == nil
		})
		switch move, pick := b%16, int(b/16); {
		case move == evict || move == rewind:
			require.True(i.t, i.load(i.history, i.Events))
			if move == rewind && i.CheckRewind() == nil {
				next, err := i.Rewind(i.now, &events.Event{})
				require.NoError(i.t, err)
				i.Close()
				i.Machine = next
			}
		case raise <= move && move <= resume:
			kinds := []events.Type{events.EventRaised, events.UpdateRequested, events.ExecutionCancelRequested, events.ExecutionSuspended, events.ExecutionResumed}
			i.offer(&events.Event{Type: kinds[move-raise], Data: events.Data{Name: []string{nudge.Name(), add.Name()}[min(move-raise, 1)]}})
		case len(open) == 0:
		case move == fireByHand && open[pick%len(open)].Type == events.TimerCreated:
			i.FireNow(i.now, open[pick%len(open)])
		default:
			i.offer(outcomeOf(open[pick%len(open)], move == fail, pick))
		}
		i.store()
	}
}

func (i *instance) offer(input *events.Event) {
	if i.Wants(input) {
		i.Step(i.now, input)
	}
}

func outcomeOf(command *events.Event, fails bool, output int) *events.Event {
	outcome := &events.Event{Run: command.Run, Data: events.Data{Ref: command.Position}}
	success, failure := events.TaskCompleted, events.TaskFailed
	switch {
	case replay.IsDelivery(command):
		success, failure = events.Delivered, events.Delivered
	case command.Type == events.TimerCreated:
		success, fails = events.TimerFired, false
	case command.Type == events.ChildCreated:
		success, failure = events.ChildCompleted, events.ChildFailed
	}
	if outcome.Type = success; fails {
		outcome.Type, outcome.Failure = failure, &events.Failure{Message: "no"}
	} else if success != events.TimerFired && success != events.Delivered {
		outcome.Output = json.RawMessage{'0' + byte(output%10)}
	}
	return outcome
}
