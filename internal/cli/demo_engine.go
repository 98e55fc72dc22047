package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/embedded"
)

const demoEngineName = "demo-engine"

// demoEngineCommand is the process that the demo kills: NATS, an orchestrator and a worker. It prints its URL
// when it is ready.
func demoEngineCommand() *cobra.Command {
	return &cobra.Command{
		Use: demoEngineName + " <directory> <hub>", Hidden: true, Args: argumentsAsInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			go func() {
				// The system closes the pipe when the parent ends, however it ends.
				_, _ = io.Copy(io.Discard, cmd.InOrStdin())
				os.Exit(0)
			}()
			log := service.NewLogger(cmd.ErrOrStderr(), "text", slog.LevelError)
			server, err := embedded.Start(embedded.Config{Dir: args[0], Logger: log})
			if err != nil {
				return err
			}
			defer server.Stop()
			return runRoles(cmd.Context(), server.URL(), args[1], 0, checkoutBindings(), log, func() { fmt.Fprintln(cmd.OutOrStdout(), server.URL()) })
		},
	}
}

// engineProcess is the parent's hold on that process.
type engineProcess struct {
	child  *exec.Cmd
	conn   *nats.Conn
	client *client.Client
}

func startEngineProcess(ctx context.Context, dir, hub string, stderr io.Writer) (*engineProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	e := &engineProcess{child: exec.CommandContext(ctx, self, demoEngineName, "--", dir, hub)}
	e.child.Stderr = stderr
	_, stdinErr := e.child.StdinPipe() // held open until Wait
	stdout, stdoutErr := e.child.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr); err != nil {
		return nil, err
	}
	if err := e.child.Start(); err != nil {
		return nil, err
	}
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		e.conn, err = nats.Connect(strings.TrimSpace(url), nats.NoReconnect())
	}
	if err == nil {
		e.client, err = client.Open(ctx, e.conn, hub)
	}
	if err != nil {
		e.kill()
		return nil, fmt.Errorf("the engine did not start: %w", err)
	}
	return e, nil
}

func (e *engineProcess) pid() int { return e.child.Process.Pid }

// kill sends SIGKILL and waits. It does nothing the second time.
func (e *engineProcess) kill() {
	_ = e.child.Process.Kill()
	_ = e.child.Wait()
	e.conn.Close()
}
