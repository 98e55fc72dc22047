// Package testproc runs a program's main function as a real process, by executing the test binary again.
package testproc

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testleak"
)

const (
	programVariable = "TESTPROC_PROGRAM"
	patience        = time.Minute
)

// Main is the body of a TestMain. In a process that Command started, it runs the program instead of the tests.
func Main(m *testing.M, programs map[string]func()) {
	if program := programs[os.Getenv(programVariable)]; program != nil {
		program()
	}
	testleak.Main(m)
}

// Process is a program and what it has printed so far.
type Process struct {
	*exec.Cmd
	Out, Err Output
	t        testing.TB
}

// Command prepares a program, in an empty directory and with none of the developer's own settings.
func Command(t testing.TB, program string, args ...string) *Process {
	return Lasting(t, patience, program, args...)
}

// Lasting is Command for a program that is killed only after life has passed.
func Lasting(t testing.TB, life time.Duration, program string, args ...string) *Process {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), life)
	t.Cleanup(cancel)
	p := &Process{Cmd: exec.CommandContext(ctx, self, args...), t: t}
	p.Dir, p.Stdout, p.Stderr, p.WaitDelay = t.TempDir(), &p.Out, &p.Err, patience
	p.Env = Environment()
	// The race detector would sleep for a second at each exit.
	return p.With(programVariable+"="+program, "GORACE=atexit_sleep_ms=0")
}

// Environment leaves out the developer's own settings, which could point a process at their server.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "DURAJET_") || strings.HasPrefix(entry, "NATS_") || strings.HasPrefix(entry, "OTEL_")
	})
}

// With adds to the environment.
func (p *Process) With(entries ...string) *Process {
	p.Env = append(p.Env, entries...)
	return p
}

// Begin starts the process, which ends with the test at the latest.
func (p *Process) Begin() *Process {
	require.NoError(p.t, p.Start())
	p.t.Cleanup(func() { p.End() })
	return p
}

// End waits for the process, and returns its exit code.
func (p *Process) End() int {
	_ = p.Wait() // the code says it all
	return p.ProcessState.ExitCode()
}

// Expect runs the process if need be, and requires it to end with a code.
func (p *Process) Expect(code int) *Process {
	p.t.Helper()
	if p.Process == nil {
		p.Begin()
	}
	require.Equal(p.t, code, p.End(), "%q printed:\n%s\n%s", p.Args[1:], &p.Out, &p.Err)
	return p
}

// Until waits for a condition.
func (p *Process) Until(holds func() bool) {
	p.t.Helper()
	require.Eventually(p.t, holds, patience, 10*time.Millisecond, "%q printed:\n%s\n%s", p.Args[1:], &p.Out, &p.Err)
}

// UntilPrinted waits for text on either output.
func (p *Process) UntilPrinted(text string) {
	p.t.Helper()
	p.Until(func() bool { return strings.Contains(p.Printed(), text) })
}

// Printed is both outputs.
func (p *Process) Printed() string { return p.Out.String() + p.Err.String() }

// Output can be read while the process writes it.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(text)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
