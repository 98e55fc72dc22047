//go:build ci

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

// runDocumented runs the one line of the production page that starts with command.
func (s *system) runDocumented(dir, command string) {
	s.t.Helper()
	page, err := os.ReadFile(filepath.Join(repository, "docs", "deploying.md"))
	require.NoError(s.t, err)
	lines := regexp.MustCompile(`(?m)^ *`+command+`.*$`).FindAllString(string(page), -1)
	require.Len(s.t, lines, 1)
	cmd := exec.CommandContext(s.ctx, "sh", "-ec", lines[0])
	cmd.Dir, cmd.Env = dir, append(environment(), "NATS_URL="+s.url, "XDG_CONFIG_HOME="+dir)
	output(s.t, cmd)
}

func TestCIARestoredHubGoesOnFromMidRetry(t *testing.T) {
	t.Parallel()
	old, orchestrator, worker := newDemo(t)
	old.nats("pub", "-J", "durajet.demo.start.hello.finished", `"Tokyo"`)
	old.requireOutput("finished", `"Hello, Tokyo!"`)
	old.start("approval", "waiting", `{"deadline": "168h"}`)
	old.untilRecorded("waiting", events.TimerCreated, 1)
	// A stream that was trimmed empty must come back with its sequence, or the cursors would skip what follows.
	until(t, "the intake is trimmed", func() bool {
		return regexp.MustCompile(`"messages": 0,`).MatchString(old.nats("stream", "info", "--json", "DURAJET_demo_INTAKE"))
	})

	// Generated ids keep these out of the intake.
	start := func(name, input string) string {
		run, err := old.client.StartJSON(old.ctx, name, []byte(input))
		require.NoError(t, err)
		return run.ID
	}
	retrying := start("flaky", `{"failures": 2, "retry": {"firstInterval": "10ms", "backoff": 600, "maxAttempts": 3}}`)
	backOff := old.untilRecorded(retrying, events.TimerCreated, 2)
	require.Zero(t, worker.stop(syscall.SIGTERM))
	queued := start("hello", `"Oslo"`)
	old.untilRecorded(queued, events.TaskScheduled, 1)
	require.Zero(t, orchestrator.stop(syscall.SIGTERM))
	large := strings.Repeat("Lima", 300<<10) // too large for a message
	pending := start("hello", `"`+large+`"`)
	require.Len(t, old.recorded(retrying, events.TaskFailed), 2)
	require.Empty(t, old.recorded(retrying, events.TaskCompleted))

	dir := t.TempDir()
	old.runDocumented(dir, "nats backup account")
	old.server.stop(syscall.SIGKILL)
	s := newSystem(t)
	s.runDocumented(dir, "nats backup restore account")
	s.role("orchestrator").untilReady()
	worker = s.role("worker", "--log-level", "debug").untilReady()
	s.connect("demo")

	s.requireOutput("finished", `"Hello, Tokyo!"`)
	s.requireOutput(queued, `"Hello, Oslo!"`)
	s.requireOutput(pending, `"Hello, `+large+`!"`)
	s.requireOutput(retrying, `{"attempts": 3}`)
	assert.False(t, s.storedAt(s.recorded(retrying, events.TaskScheduled)[2]).Before(backOff.FireAt), "the back-off was cut short")
	s.nats("pub", "-J", "durajet.demo.raise.waiting.approved", "true")
	s.requireOutput("waiting", `{"approved": true, "expired": false}`)
	assert.Len(t, regexp.MustCompile("activity ran").FindAllString(worker.log(), -1), 3, "only what was left to do ran")
}
