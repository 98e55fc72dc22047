package rehearsal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// Comparison is a replay that asks more than an orchestrator's does, and so is only for the build that wrote
// the history: the code must repeat each command with the same input, time and result.
type Comparison struct {
	// After is the last position that another build wrote.
	After int
	// Times is how often to replay.
	Times int
	// Queues says that the state's event queues are those of the code, and are to be compared as well.
	Queues bool
}

// Compare returns the first difference between a history and a replay of it, or nil. The only error is ctx's.
func (b Build) Compare(ctx context.Context, state *replay.State, history []*events.Event, c Comparison) (*Fault, error) {
	return b.guard(ctx, func(options replay.Options) (first *events.Block) {
		options.Repeated = func(recorded *events.Event, issued events.Data) {
			if first == nil && recorded.Position > c.After {
				first = b.difference(recorded, &issued)
			}
		}
		for i := 0; i < c.Times && first == nil; i++ {
			m := replay.Resume(options, state, history)
			if fault := m.Replay(); first == nil && fault != nil {
				first = fault
			} else if first == nil && c.Queues {
				first = queueDifference(state, m.Queues())
			}
			m.Close()
		}
		return first
	})
}

const differs = "the replay differs from the first run"

func (b Build) difference(recorded *events.Event, issued *events.Data) *events.Block {
	what, was, is := b.differingField(recorded, issued)
	if what == "" {
		return nil
	}
	command := recorded.Type.Short()
	if recorded.Name != "" {
		command += fmt.Sprintf(" %q", recorded.Name)
	}
	was, is = excerpts(was, is)
	return &events.Block{
		Reason: differs, Position: recorded.Position,
		Expected: fmt.Sprintf("%s with %s %s", command, what, was), Actual: fmt.Sprintf("%s with %s %s", command, what, is),
	}
}

func (b Build) differingField(recorded *events.Event, issued *events.Data) (what, was, is string) {
	input, output := b.plain(recorded.Input), b.plain(recorded.Output)
	switch {
	case recorded.Type == events.SideEffectRecorded: // replay does not call its function
	case !bytes.Equal(input, b.plain(issued.Input)):
		return "input", string(input), string(b.plain(issued.Input))
	case !bytes.Equal(output, b.plain(issued.Output)):
		return "output", string(output), string(b.plain(issued.Output))
	case message(recorded.Failure) != message(issued.Failure):
		return "error", message(recorded.Failure), message(issued.Failure)
	case recorded.Ref == 0 && !recorded.FireAt.Equal(issued.FireAt): // replay does not ask a retry policy for its waits
		return "time", recorded.FireAt.Format(time.RFC3339Nano), issued.FireAt.Format(time.RFC3339Nano)
	case recorded.Call == 0 && recorded.Child != issued.Child: // a rewind gives a call the id that it had
		return "instance id", recorded.Child, issued.Child
	case recorded.Version != issued.Version:
		return "version", fmt.Sprint(recorded.Version), fmt.Sprint(issued.Version)
	case !maps.Equal(recorded.Tags, issued.Tags):
		return "tags", fmt.Sprint(recorded.Tags), fmt.Sprint(issued.Tags)
	}
	return "", "", ""
}

func (b Build) plain(payload json.RawMessage) json.RawMessage {
	if plain, err := events.Open(b.Registry.Codec(), payload); err == nil {
		return plain
	}
	return payload
}

func message(failure *events.Failure) string {
	if failure == nil {
		return "none"
	}
	return fmt.Sprintf("%q", failure.Message)
}

// excerpts cuts two long texts down to where they part.
func excerpts(a, b string) (string, string) {
	const before, length = 80, 300
	from := 0
	for from < min(len(a), len(b)) && a[from] == b[from] {
		from++
	}
	if max(len(a), len(b)) <= length || from <= before {
		return events.Clip(a, length), events.Clip(b, length)
	}
	for from -= before; from > 0 && !utf8.RuneStart(a[from]); {
		from--
	}
	return "…" + events.Clip(a[from:], length), "…" + events.Clip(b[from:], length)
}

func queueDifference(state *replay.State, replayed replay.EventQueues) *events.Block {
	if slices.Equal(state.Events.Awaited, replayed.Awaited) && maps.Equal(state.Events.Unread, replayed.Unread) {
		return nil
	}
	describe := func(q replay.EventQueues) string {
		return fmt.Sprintf("the events %q with %v unread", q.Awaited, q.Unread)
	}
	return &events.Block{Reason: differs, Position: state.Length, Expected: "a wait for " + describe(state.Events), Actual: describe(replayed)}
}
