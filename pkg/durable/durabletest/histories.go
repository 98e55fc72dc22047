package durabletest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/rehearsal"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// Replay fails the test unless the bindings fit every history in the files that match a pattern, such as
// "testdata/*.json". Make a file with `durajet history ID --json`. No activity runs.
func Replay(t T, pattern string, bindings ...durable.Binding) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err == nil && len(paths) == 0 {
		err = errors.New("no file matches")
	}
	if err != nil {
		t.Fatalf("durabletest: %s: %v", pattern, err)
	}
	var misfits []error
	for _, path := range paths {
		file, err := os.ReadFile(path)
		if err == nil {
			err = CheckHistory(file, bindings...)
		}
		if err != nil {
			misfits = append(misfits, fmt.Errorf("%s: %w", path, err))
		}
	}
	if len(misfits) > 0 {
		t.Fatalf("durabletest: %d of %d histories do not replay:\n%v", len(misfits), len(paths), errors.Join(misfits...))
	}
}

// CheckHistory says why an orchestrator with these bindings would block the instance whose exported history
// this is, or returns nil.
func CheckHistory(exported []byte, bindings ...durable.Binding) error {
	registry, err := durable.NewRegistry(slog.New(slog.DiscardHandler), instance.WithBuiltIns(bindings)...)
	if err != nil {
		return err
	}
	state, history, err := rehearsal.ReadExport(exported)
	if err != nil {
		return err
	}
	fault, err := rehearsal.Build{Registry: registry, TurnTimeout: defaultTurnTimeout}.Try(context.Background(), state, history, state.Clock)
	if fault == nil {
		return err
	}
	return fmt.Errorf("instance %q of %s would block: %s", history[0].Instance, history[0].Name, explain(fault.Block))
}

// Export is the history of the current run as it is stored, for Replay or CheckHistory under a later build.
func (i *Instance) Export() []byte {
	exported, err := events.EncodeBatch(i.load().Events)
	i.hub.must(err)
	return exported
}
