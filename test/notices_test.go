//go:build ci

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCITheCommandsOfTheNoticesPageRun(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(repository, "docs", "notices.md"))
	require.NoError(t, err)
	s, _, _ := newDemo(t)
	shell := exec.CommandContext(s.ctx, "sh", "-ec", regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(page))[1])
	shell.Env = append(environment(), "NATS_URL="+s.url, "XDG_CONFIG_HOME="+t.TempDir()) // no saved context of the nats CLI

	require.Regexp(t, `(?s)"durajet.notice.started","subject":"greeting".*"durajet.notice.completed"`, output(t, shell))
}
