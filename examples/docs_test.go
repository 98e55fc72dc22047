package examples_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
)

var (
	goBlock     = regexp.MustCompile("(?s)```go\n(.*?)```")
	indentation = regexp.MustCompile(`(?m)^[ \t]+`)
	sampleRow   = regexp.MustCompile("(?m)^\\| \\[`([a-z-]+)`\\]\\((\\S+)\\) \\| `(.+?)` \\|")
)

func read(t *testing.T, patterns ...string) (text string) {
	t.Helper()
	for _, pattern := range patterns {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			text += indentation.ReplaceAllString(strings.ReplaceAll(string(content), "\r\n", "\n"), "")
		}
	}
	return text
}

func TestGoInTheDocsIsCodeThatCompiles(t *testing.T) {
	compiled := read(t, "*.go", "../pkg/durable/*example_test.go", "../pkg/orchestrator/*example_test.go", "../pkg/durable/durabletest/*example_test.go", "../cmd/worker/main.go", "../cmd/orchestrator/main.go")
	for _, page := range []string{"../README.md", "guide.md", "lifecycle.md", "messages.md", "hooks.md", "retries.md", "breakers.md", "timers.md", "schedules.md", "notices.md", "storage.md", "testing.md", "versioning.md"} {
		blocks := goBlock.FindAllStringSubmatch(read(t, "../docs/"+page), -1)
		require.NotEmpty(t, blocks, page)
		for _, block := range blocks {
			assert.True(t, strings.Contains(compiled, block[1]), "%s quotes code that is in no sample:\n%s", page, block[1])
		}
	}
}

func TestGuideListsEverySampleWithAnInputThatWorks(t *testing.T) {
	registry, err := durable.NewRegistry(slog.Default(), examples.Bindings()...)
	require.NoError(t, err)
	var listed []string

	for _, row := range sampleRow.FindAllStringSubmatch(read(t, "../docs/guide.md"), -1) {
		name, file, input := row[1], row[2], row[3]
		listed = append(listed, name)
		assert.Contains(t, read(t, filepath.Join("../docs", file)), `("`+name+`")`)

		hub := durabletest.New(t, examples.Bindings()...)
		durabletest.Hold(hub, examples.BuildReport)
		sample, err := hub.StartJSON(name, input)
		require.NoError(t, err, name)
		if !sample.Status().Phase.Final() {
			sample.RaiseJSON(examples.Stop.Name(), "")
		}
		assert.Equal(t, events.Completed, sample.Wait().Phase, name)
	}

	assert.ElementsMatch(t, registry.Orchestrations(), listed)
}
