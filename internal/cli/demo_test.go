package cli_test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/events"
)

func startDemo(t *testing.T, flags ...string) (p *testproc.Process, temp string) {
	t.Parallel()
	temp = t.TempDir()
	return testproc.Command(t, "durajet", append([]string{"demo"}, flags...)...).With("TMPDIR=" + temp).Begin(), temp
}

func assertEmpty(t *testing.T, dir string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestDemoSurvivesAKillInABackOff(t *testing.T) {
	p, temp := startDemo(t, "--json")
	began := time.Now()
	assert.Equal(t, events.Completed, printed[events.Status](t, p.Expect(0)).Phase)
	assert.Less(t, time.Since(began), 20*time.Second)
	assert.Regexp(t, `(?s)TimerCreated +back-off before attempt 3: due in 3s\s+✗ kill -9.*restarted.*TimerFired +back-off before attempt 3.*`+
		`TaskCompleted +charge, attempt 3.*EventRaised.*TimerCancelled.*Completed: "telescope shipped"`, p.Err.String())
	assert.NotContains(t, p.Printed(), "\x1b")
	assertEmpty(t, temp)
}

func TestAnInterruptedDemoCleansUp(t *testing.T) {
	p, temp := startDemo(t)
	p.UntilPrinted("TaskFailed")
	require.NoError(t, p.Process.Signal(syscall.SIGINT))
	assert.Equal(t, "durajet: interrupted\n", p.Expect(1).Err.String())
	assertEmpty(t, temp)
}

func TestTheEngineEndsWithAKilledDemo(t *testing.T) {
	p, _ := startDemo(t)
	p.UntilPrinted("TaskFailed")
	require.NoError(t, p.Process.Kill())
	// The engine shares the demo's standard error, and End waits until no process has that open.
	began := time.Now()
	p.End()
	assert.Less(t, time.Since(began), p.WaitDelay/2)
}
