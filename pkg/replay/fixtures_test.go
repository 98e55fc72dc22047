package replay_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/rehearsal"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// The files are histories that earlier builds stored. If one stops replaying, so do users' instances: mend
// the engine, not the file. To add one, write a scene and run: go test ./pkg/replay -run Fixture -add

const (
	fixtures = "testdata/histories"
	ledger   = fixtures + "/SHA256SUMS"
)

var adding = flag.Bool("add", false, "record the history of each scene that has never had one")

// read undoes the line endings that git may give a file on Windows.
func read(t *testing.T, path string) []byte {
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	return bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n"))
}

func entry(name string, file []byte) string {
	return fmt.Sprintf("%x  %s.json\n", sha256.Sum256(file), name)
}

func (s scene) build(t *testing.T) rehearsal.Build {
	registry, err := durable.NewRegistry(slog.New(slog.DiscardHandler), s.bindings(t)...)
	require.NoError(t, err)
	return rehearsal.Build{Registry: registry, TurnTimeout: time.Minute}
}

// record plays a scene, and returns its history with an event on each line.
func (s scene) record(t *testing.T) []byte {
	hub := durabletest.New(t, s.bindings(t)...)
	durabletest.Hold(hub, held)
	run := durabletest.Start(hub, subject, 0, s.options...)
	if s.play != nil {
		s.play(t, hub, run)
	}
	if !s.lastStep {
		run.Wait()
	}
	state, history, err := rehearsal.ReadExport(run.Export())
	require.NoError(t, err)
	if s.lastStep {
		m := replay.Resume(replay.Options{Catalog: s.build(t).Registry}, state, history)
		m.Step(hub.Now(), &events.Event{Type: events.EventRaised, Data: events.Data{Name: ping.Name()}})
		history = append(history, m.TakeEvents()...)
	}
	var lines []string
	for _, e := range history {
		line, err := e.MarshalJSON()
		require.NoError(t, err)
		lines = append(lines, string(line))
	}
	return []byte("[\n" + strings.Join(lines, ",\n") + "\n]\n")
}

func TestFixturesAreAsTheyWereRecorded(t *testing.T) {
	sums, want := string(read(t, ledger)), []string{}
	for _, name := range slices.Sorted(maps.Keys(scenes)) {
		path := filepath.Join(fixtures, name+".json")
		if *adding && !strings.Contains(sums, "  "+name+".json\n") {
			require.NoFileExists(t, path, "a history is never recorded twice")
			file := scenes[name].record(t)
			sums += entry(name, file)
			require.NoError(t, os.WriteFile(path, file, 0o644))
			require.NoError(t, os.WriteFile(ledger, []byte(sums), 0o644))
		}
		want = append(want, entry(name, read(t, path)))
	}

	assert.ElementsMatch(t, want, slices.Collect(strings.Lines(sums)), "a stored history, or its scene, was changed or removed")
}

func TestFixturesReplayExactlyAndKeepTheirEncoding(t *testing.T) {
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			file, build := read(t, filepath.Join(fixtures, name+".json")), s.build(t)
			state, history, err := rehearsal.ReadExport(file)
			require.NoError(t, err)
			require.NotNil(t, state.Ended)

			fault, err := build.Compare(t.Context(), state, history, rehearsal.Comparison{Times: 1})
			require.NoError(t, err)
			assert.Nil(t, fault)
			assert.NoError(t, durabletest.CheckHistory(file, s.bindings(t)...))

			var stored []json.RawMessage
			require.NoError(t, json.Unmarshal(file, &stored))
			for i, e := range history {
				encoded, err := e.MarshalJSON()
				require.NoError(t, err)
				assert.JSONEq(t, string(stored[i]), string(encoded), "a field was lost or renamed")
			}
		})
	}
}

func TestFixturesHaveEveryTypeOfEvent(t *testing.T) {
	var all []byte
	for name := range scenes {
		all = append(all, read(t, filepath.Join(fixtures, name+".json"))...)
	}
	types := regexp.MustCompile(`Type = ("durajet\.\w+")`).FindAllSubmatch(read(t, "../events/event.go"), -1)
	require.NotEmpty(t, types)

	for _, kind := range types {
		assert.True(t, bytes.Contains(all, append([]byte(`"type":`), kind[1]...)), "no history has %s: add a scene, and run with -add", kind[1])
	}
}
