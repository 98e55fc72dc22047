package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testproc"
)

func TestTheCommandsOnThePageRun(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	shellBlock := regexp.MustCompile("(?s)```sh\n(.*?)```")
	blocks := shellBlock.FindAllStringSubmatch(string(page), -1)
	require.Equal(t, "durajet demo\ndurajet dev\n", blocks[0][1], "these two have tests of their own")
	require.Greater(t, len(blocks), 1)

	for _, other := range []string{"timers", "retries", "schedules"} {
		text, err := os.ReadFile("../../docs/" + other + ".md")
		require.NoError(t, err)
		blocks = append(blocks, shellBlock.FindAllStringSubmatch(string(text), -1)...)
	}

	_, at := startDev(t)
	for _, block := range blocks[1:] {
		shell := testproc.Command(t, "durajet", "-exc", block[1])
		require.NoError(t, os.Symlink(shell.Path, filepath.Join(shell.Dir, "durajet")))
		shell.Path, err = exec.LookPath("sh")
		require.NoError(t, err)
		shell.With("NATS_URL="+at.Server, "PATH="+shell.Dir).Expect(0)
	}

	help := testproc.Command(t, "durajet", "--help").Expect(0).Out.String()
	for _, command := range regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllStringSubmatch(help, -1) {
		if command[1] != "help" && command[1] != "completion" {
			assert.Contains(t, string(page), "durajet "+command[1])
		}
	}
}
