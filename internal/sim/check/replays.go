package check

import (
	"bytes"

	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// checkBlock holds that code with no bugs fits every history.
func (j *Judge) checkBlock(e *events.Event, mended bool) {
	if e.Type == events.ExecutionBlocked && mended {
		j.Fail(Replayable, "%s blocks: %s\n%s", e.ID(), e.Block, e.Block.Stack)
	}
}

// replayCold is guarantee 7: the code, run afresh over a history, gives the same commands with the same payloads.
func (j *Judge) replayCold(r *run) {
	state, err := replay.Fold(r.all, replay.EventQueues{})
	if err != nil {
		j.Fail(OneHistory, "%s: %v", r.id, err)
		return
	}
	m := replay.Resume(replay.Options{Catalog: j.catalog, Repeated: j.compare}, state, r.all)
	defer m.Close()
	if fault := m.Replay(); fault != nil {
		j.Fail(Replayable, "a replay of %s blocks: %s", r.id, fault)
	}
	if !isScript(r) || !r.over() {
		return
	}
	read := readBefore(r)
	if answer, err := m.Query(script.Inspect.Name(), nil); err == nil { // or else its code never began
		seen, _ := events.DecodePayload[script.State](answer)
		read = seen.Read
	}
	j.checkRead(r, read)
}

func (j *Judge) compare(recorded *events.Event, issued events.Data) {
	same := bytes.Equal(recorded.Input, issued.Input)
	switch recorded.Type {
	case events.ExecutionCompleted, events.UpdateCompleted:
		same = bytes.Equal(recorded.Output, issued.Output)
	case events.ExecutionFailed, events.ExecutionCancelled:
		same = recorded.Failure.Message == issued.Failure.Message
	default:
	}
	if !same {
		j.Fail(Replayable, "on replay, %s %s has %s%s %v in place of %s%s %v", recorded.Type.Short(), recorded.ID(),
			issued.Input, issued.Output, issued.Failure, recorded.Input, recorded.Output, recorded.Failure)
	}
}
