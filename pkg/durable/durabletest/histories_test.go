package durabletest_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
)

func echoThenPing(ctx *durable.Context) (string, error) {
	_, _ = echo.Call(ctx, "東京")
	return ping.Wait(ctx)
}

func TestReplayReadsFilesHoweverTheShellSavedThem(t *testing.T) {
	bindings, dir := build(echoThenPing, encrypted(t, 1)), t.TempDir()
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, durabletest.Start(durabletest.New(t, bindings...), subject, 0).Export(), "", "  "))
	crlf := bytes.ReplaceAll(append(indented.Bytes(), '\n'), []byte("\n"), []byte("\r\n"))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
	require.NoError(t, err)
	for name, file := range map[string][]byte{"plain": indented.Bytes(), "bom": append([]byte("\ufeff"), crlf...), "powershell": utf16} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".json"), file, 0o600))
	}
	pattern := filepath.Join(dir, "*.json")

	durabletest.Replay(t, pattern, bindings...)

	failure := failureOf(func(r durabletest.T) { durabletest.Replay(r, pattern, build(callWork, encrypted(t, 1))...) })
	for _, want := range []string{"3 of 3 histories", "powershell.json", "at position 2", `TaskScheduled "echo"`, `TaskScheduled "work"`} {
		assert.Contains(t, failure, want)
	}
	assert.Contains(t, failureOf(func(r durabletest.T) { durabletest.Replay(r, pattern, build(echoThenPing)...) }), "has no codec")
	assert.Contains(t, failureOf(func(r durabletest.T) { durabletest.Replay(r, pattern+"x", bindings...) }), "no file matches")
}

func TestFileThatIsNoHistoryIsRefused(t *testing.T) {
	for file, want := range map[string]string{
		"": "it is empty", "[]": "no durajet.ExecutionStarted", "#  TIME  EVENT": "--json", `{"id": "a"}`: "--json", `[null]`: "null",
	} {
		assert.ErrorContains(t, durabletest.CheckHistory([]byte(file)), want, file)
	}
}

func TestCheckGivesTheCodeWhatAnInstanceHoldsForIt(t *testing.T) {
	bindings := build(ping.Wait)
	hub := durabletest.New(t, bindings...)
	fragile := build(func(ctx *durable.Context) (string, error) { text, _ := ping.Wait(ctx); panic(text) })

	suspended := durabletest.Start(hub, subject, 0)
	suspended.Suspend()
	require.NoError(t, durabletest.CheckHistory(suspended.Export(), fragile...))
	durabletest.Raise(suspended, ping, "held back")
	assert.ErrorContains(t, durabletest.CheckHistory(suspended.Export(), fragile...), "panicked: held back")

	scheduled := durabletest.Start(hub, subject, 0, durabletest.WithStartAt(hub.Now().Add(time.Hour)))
	retyped := durable.NewOrchestration[string, string]("subject").Bind(echo.Call)
	assert.ErrorContains(t, durabletest.CheckHistory(scheduled.Export(), retyped), "cannot unmarshal number")

	blocked := durabletest.Start(hub, subject, 0)
	hub.Deploy(fragile...)
	durabletest.Raise(blocked, ping, "again")
	assert.ErrorContains(t, durabletest.CheckHistory(blocked.Export(), fragile...), "panicked: again")

	for _, run := range []durabletest.Run[string]{suspended, scheduled, blocked} {
		assert.NoError(t, durabletest.CheckHistory(run.Export(), bindings...))
	}
}
