package e2e

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
)

// process is a running command. It ends with the test at the latest.
type process struct {
	t       *testing.T
	name    string
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
}

func spawn(t *testing.T, path string, args ...string) *process {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "log")
	require.NoError(t, err)
	defer log.Close()
	p := &process{t, filepath.Base(path), exec.Command(path, args...), log.Name(), make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = environment(), log, log
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the outcome is in ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // fails only if it has ended
		<-p.exited
		if t.Failed() {
			t.Logf("log of %s:\n%s", p.name, p.log())
		}
	})
	return p
}

// environment leaves out the developer's own settings, which could point a command at their server.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "DURAJET_") || strings.HasPrefix(variable, "NATS_")
	})
}

func (p *process) log() string {
	log, err := os.ReadFile(p.logFile)
	require.NoError(p.t, err)
	return string(log)
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) untilReady() *process {
	p.t.Helper()
	until(p.t, p.name+" is ready", func() bool {
		require.True(p.t, p.running(), "%s has exited", p.name)
		return strings.Contains(p.log(), " ready")
	})
	return p
}

// stop sends a signal and returns the exit code.
func (p *process) stop(signal syscall.Signal) int {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
	until(p.t, p.name+" exits", func() bool { return !p.running() })
	return p.cmd.ProcessState.ExitCode()
}

// again starts the same command line once more.
func (p *process) again() *process {
	p.t.Helper()
	return spawn(p.t, p.cmd.Path, p.cmd.Args[1:]...).untilReady()
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	for !holds() {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			require.FailNow(t, "gave up waiting until "+what)
		}
	}
}

// output runs a command that must succeed, and returns its standard output.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, stdout, &stderr)
	return string(stdout)
}
