package config_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

func defaults(programs ...config.Program) map[string]string {
	values := map[string]string{}
	for _, program := range programs {
		declared(program).VisitAll(func(flag *pflag.Flag) { values[flag.Name] = flag.DefValue })
	}
	return values
}

func TestThePageHasEverySettingOnce(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+?)` \\| (?:`(.+?)` )?\\|").FindAllStringSubmatch(string(page), -1) {
		assert.NotContains(t, slices.Collect(maps.Keys(documented)), row[1])
		documented[row[1]] = row[2]
	}
	assert.Equal(t, defaults(config.Orchestrator, config.Worker, config.CLI, config.UI), documented)
}

func TestTheFilesHaveEverySettingAtItsDefault(t *testing.T) {
	for _, program := range []config.Program{config.Orchestrator, config.Worker} {
		t.Run(string(program), func(t *testing.T) {
			path, err := filepath.Abs("../../configs/" + string(program) + ".yaml")
			require.NoError(t, err)
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			inFile := map[string]string{"config": ""}
			require.NoError(t, yaml.Unmarshal(text, &inFile))
			assert.Equal(t, defaults(program), inFile)

			isolate(t)
			t.Setenv("DURAJET_CONFIG", path)
			_, err = config.Load(declared(program), program)
			assert.NoError(t, err)
		})
	}
}

func TestDefaultsAreThoseOfTheRoles(t *testing.T) {
	isolate(t)
	s, err := config.Load(declared(config.Orchestrator), config.Orchestrator)
	require.NoError(t, err)
	assert.Equal(t, orchestrator.DefaultCacheBytes, s.CacheMB<<20)
	assert.Equal(t, orchestrator.DefaultTurnTimeout, s.TurnTimeout)
	assert.Equal(t, orchestrator.DefaultMaxEvents, s.MaxEvents)
	assert.Equal(t, orchestrator.DefaultLocalConcurrency, s.LocalConcurrency)
	assert.Equal(t, orchestrator.DefaultDrainTimeout, s.DrainTimeout)

	s, err = config.Load(declared(config.Worker), config.Worker)
	require.NoError(t, err)
	assert.Equal(t, worker.DefaultConcurrency, s.Concurrency)
	assert.Equal(t, worker.DefaultDrainTimeout, s.DrainTimeout)
}
