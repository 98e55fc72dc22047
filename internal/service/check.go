package service

import (
	"context"
	"io"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/internal/terminal"
)

// Check is what a program does in place of serving when it is given a flag. The exit code is 0 if it
// passes, 1 if it does not, and 2 if it could not be made.
type Check struct {
	Flag, Usage string
	Run         func(ctx context.Context, nc *nats.Conn, settings *config.Settings, out io.Writer) (passed bool, _ error)
}

func (c Check) run(program config.Program, settings *config.Settings) (passed bool, _ error) {
	nc, err := connect.Now(settings.Connection, "durajet "+string(program)+" --"+c.Flag, NewLogger(os.Stderr, settings.LogFormat, settings.LogLevel))
	if err != nil {
		return false, err
	}
	defer nc.Close()
	return c.Run(context.Background(), nc, settings, terminal.Lines{To: os.Stdout})
}
