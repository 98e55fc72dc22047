package replaytest

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

func (i *Instance) begin(inputs []*events.Event) {
	i.Runs++
	i.machine, i.turns = replay.New(i.hub.warm), nil
	i.step(inputs...)
}

func (i *Instance) load(options replay.Options) *replay.Machine {
	if len(i.turns) == 0 {
		return replay.New(options)
	}
	history := i.History()
	state, err := replay.Fold(history, i.machine.Events)
	require.NoError(i.hub.t, err)
	return replay.Resume(options, state, history)
}

// step runs the code twice, in memory and after a cold replay. So the function of a SideEffect and a
// policy's Handle are called twice too.
func (i *Instance) step(inputs ...*events.Event) {
	h := i.hub
	cold := i.load(h.cold)
	defer cold.Close()
	cold.Step(h.Now, copies(inputs)...)
	i.machine.Step(h.Now, inputs...)

	turn := i.machine.TakeEvents()
	// A side effect can give the two different values. The next step's replay reads the recorded one.
	if !slices.ContainsFunc(turn, func(e *events.Event) bool { return e.Type == events.SideEffectRecorded }) {
		require.Equal(h.t, h.transcript(turn), h.transcript(cold.TakeEvents()), "a cold replay of %s does something else", i.ID)
		require.Equal(h.t, i.machine.Events, cold.Events, "a cold replay of %s has other event queues", i.ID)
	}
	stored, err := events.EncodeBatch(turn)
	require.NoError(h.t, err)
	i.turns = append(i.turns, stored)

	for _, effect := range i.machine.TakeEffects() {
		i.carryOut(effect)
	}
	if i.machine.Continuing() {
		i.begin(i.machine.NextRun())
	}
}

// transcript is a turn as text, without the stacks, which name goroutines.
func (h *Hub) transcript(turn []*events.Event) string {
	turn = copies(turn)
	for _, e := range turn {
		if e.Block != nil {
			e.Block = &events.Block{Reason: e.Block.String()}
		}
	}
	text, err := events.EncodeBatch(turn)
	require.NoError(h.t, err)
	return string(text)
}

func copies(originals []*events.Event) (copied []*events.Event) {
	for _, e := range originals {
		copied = append(copied, new(*e))
	}
	return copied
}
