package durablevet_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "github.com/robfig/cron/v3" // the test data's library: this has it downloaded
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/durajet/durajet/pkg/durable/durablevet"
)

// The test data is part of this module, so it is checked against the real package durable.
func TestReportsWhatTheCommentsWantAndNothingElse(t *testing.T) {
	module, err := filepath.Abs("../../..")
	require.NoError(t, err)

	results := analysistest.Run(t, module, durablevet.Analyzer, "./pkg/durable/durablevet/testdata/flows")

	t.Run("and the docs quote it", func(t *testing.T) {
		require.Len(t, results, 1)
		var messages []string
		for _, diagnostic := range results[0].Action.Diagnostics {
			messages = append(messages, diagnostic.Message)
		}
		assert.Contains(t, messages, quoted(t, ""))
		assert.Contains(t, read(t, "testdata/flows/fine.go"), quoted(t, "go"))
	})
}

func quoted(t *testing.T, language string) string {
	block := regexp.MustCompile("(?s)\n\n```" + language + "\n(.*?)\n```").FindStringSubmatch(read(t, "../../../docs/vet.md"))
	require.NotNil(t, block)
	return block[1]
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}
