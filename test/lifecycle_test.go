package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/internal/testport"
	"github.com/durajet/durajet/pkg/events"
)

func TestManyProcessesStartAtOnceOnAnEmptyServer(t *testing.T) {
	t.Parallel()
	const replicas, instances = 6, 48
	s := newSystem(t)
	var roles []*process
	for range replicas {
		roles = append(roles, s.role("orchestrator"), s.role("worker"))
	}
	for _, role := range roles {
		role.untilReady()
	}
	s.connect("demo")
	for i := range instances {
		s.start("hello", fmt.Sprint(i), fmt.Sprintf(`"guest %d"`, i))
	}
	for i := range instances {
		s.requireOutput(fmt.Sprint(i), fmt.Sprintf(`"Hello, guest %d!"`, i))
	}
	for _, role := range roles {
		assert.True(t, role.running(), role.name)
		assert.NotContains(t, role.log(), "ERROR", role.name)
	}
}

func TestSIGTERMExitsZeroAndSuccessorsCarryOn(t *testing.T) {
	t.Parallel()
	s, orchestrator, worker := newDemo(t)
	s.start("approval", "order", `{"deadline": "1h"}`)
	s.untilRecorded("order", events.TimerCreated, 1)

	assert.Zero(t, orchestrator.stop(syscall.SIGTERM), "exit code of the orchestrator")
	assert.Zero(t, worker.stop(syscall.SIGTERM), "exit code of the worker")
	_, err := s.client.RaiseJSON(s.ctx, "order", "approved", []byte("true"))
	assert.NoError(t, err)

	orchestrator.again()
	worker.again()
	s.requireOutput("order", `{"approved": true, "expired": false}`)
}

// The images' health checks rest on this.
func TestCheckHealthFollowsTheServer(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"orchestrator", "worker"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, address := newSystem(t), testport.FreeAddress()
			untilCheckExits := func(code int) {
				until(t, fmt.Sprint("--check-health exits ", code), func() bool {
					check := exec.Command(filepath.Join(binaries, name), "--check-health")
					check.Env = append(environment(), "DURAJET_HEALTH="+address)
					_ = check.Run() // the outcome is in ProcessState
					return check.ProcessState.ExitCode() == code
				})
			}
			s.role(name, "--health", address)
			untilCheckExits(0)
			s.server.stop(syscall.SIGKILL)
			untilCheckExits(1)
			s.server.again()
			untilCheckExits(0)
		})
	}
}
