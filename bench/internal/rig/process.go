package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	readyTimeout = time.Minute
	readyPoll    = 20 * time.Millisecond
)

// Command prepares a process that is killed, with its children, when ctx ends. It does not outlive this one.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// Output runs a process to its end, and returns what it printed.
func Output(cmd *exec.Cmd) []byte {
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		Check(fmt.Errorf("%s: %w", cmd, err))
	}
	return output
}

// Site is a fresh folder and the servers that run in it.
type Site struct {
	Dir       string
	processes []*Process
}

// NewSite makes the folder. Close the site when done.
func NewSite() *Site { return &Site{Dir: Must(os.MkdirTemp("", "durajet-bench-"))} }

// Close kills the servers, the latest first, and removes the folder.
func (s *Site) Close() {
	for i := len(s.processes) - 1; i >= 0; i-- {
		s.processes[i].Kill()
	}
	if err := os.RemoveAll(s.Dir); err != nil {
		Say("%v", err)
	}
}

// Process is a server.
type Process struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// Start starts a server that Command prepared.
func (s *Site) Start(cmd *exec.Cmd) *Process {
	log := Must(os.CreateTemp(s.Dir, "*.log"))
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, log, log
	Check(cmd.Start())
	p := &Process{cmd, log.Name(), make(chan struct{})}
	s.processes = append(s.processes, p)
	go func() {
		_ = cmd.Wait() // a server ends only by failing or being killed
		close(p.ended)
	}()
	return p
}

// Until waits until ready returns nil, and shows the server's log if it never does.
func (p *Process) Until(ctx context.Context, ready func() error) *Process {
	deadline := time.After(readyTimeout)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-time.After(readyPoll):
			continue
		case <-p.ended:
		case <-deadline:
		}
		Check(context.Cause(ctx))
		Check(fmt.Errorf("%s did not start: %w\n%s", filepath.Base(p.cmd.Path), err, Must(os.ReadFile(p.log))))
	}
	return p
}

// Kill ends the server at once, and waits for it.
func (p *Process) Kill() {
	select {
	case <-p.ended:
	default:
		_ = p.cmd.Cancel() // fails only if it has ended since
		<-p.ended
	}
}

// Usage is what a process has used.
type Usage struct {
	RSS, PeakRSS float64 // MB
	CPUSeconds   float64
}

// Usage measures the server, which must still run.
func (p *Process) Usage() Usage {
	select {
	case <-p.ended:
		Check(errors.New(p.cmd.String() + " has ended"))
	default:
	}
	proc := Must(procfs.NewProc(p.cmd.Process.Pid))
	status := Must(proc.NewStatus())
	return Usage{float64(status.VmRSS) / 1e6, float64(status.VmHWM) / 1e6, Must(proc.Stat()).CPUTime()}
}

// FreePorts returns different ports of 127.0.0.1 that nothing listens on.
func FreePorts(count int) (ports []string) {
	for range count {
		listener := Must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// Sleep waits for d, unless the command is interrupted.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
		Check(context.Cause(ctx))
	}
}
