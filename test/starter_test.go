//go:build ci

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// It runs the first block of the starter's README as it stands, outside the checkout, on the commit at HEAD.
func TestCIStarterTakesDurajetFromAGitURL(t *testing.T) {
	t.Parallel()
	repo, service, installed := t.TempDir(), t.TempDir(), t.TempDir()
	output(t, exec.Command("git", "init", "--bare", "--initial-branch=main", repo))
	output(t, exec.Command("git", "-C", repository, "push", "--no-verify", repo, "HEAD:refs/heads/main"))
	require.NoError(t, os.CopyFS(service, os.DirFS(filepath.Join(repository, "starter"))))
	readme, err := os.ReadFile(filepath.Join(service, "README.md"))
	require.NoError(t, err)
	instructions := shellBlock.FindSubmatch(readme)
	require.NotNil(t, instructions)

	inService := func(script string, variables ...string) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		// With -trimpath the build cache serves the next run, whose directories differ.
		cmd.Dir, cmd.Env = service, append(append(environment(), "GOFLAGS=-trimpath -modcacherw"), variables...)
		output(t, cmd)
	}
	// A module cache of its own, filled from the real one first, so that the test leaves nothing there.
	cache, proxy, _ := strings.Cut(strings.TrimSpace(output(t, exec.Command("go", "env", "GOMODCACHE", "GOPROXY"))), "\n")
	inService(string(instructions[1]), "REPO=file://"+repo, "GOBIN="+installed,
		"GOMODCACHE="+t.TempDir(), "GOPROXY=file://"+cache+"/cache/download,"+proxy)
	for _, command := range []string{"durajet", "orchestrator", "worker"} {
		output(t, exec.Command(filepath.Join(installed, command), "--help"))
	}

	// As in the image build, there is only vendor/.
	require.NoError(t, os.RemoveAll(repo))
	inService("go test -vet=off . && go build -o bin/ ./cmd/...", "GOMODCACHE="+t.TempDir(), "GOPROXY=off")

	s := newSystem(t)
	for _, role := range []string{"orchestrator", "worker", "worker", "worker"} {
		spawn(t, filepath.Join(service, "bin", role), "--server", s.url).untilReady()
	}
	start := exec.CommandContext(s.ctx, filepath.Join(installed, "durajet"),
		"start", "checkout", `{"item": "tea", "cents": 450}`, "--wait", "--json", "--server", s.url)
	start.Env = environment()
	var status events.Status
	require.NoError(t, json.Unmarshal([]byte(output(t, start)), &status))
	assert.Equal(t, events.Completed, status.Phase)
	assert.Regexp(t, `"cents":\s*450`, string(status.Output))
}
