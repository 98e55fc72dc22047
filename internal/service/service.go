// Package service turns a role into a process: settings, log, connection, health and signals.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/terminal"
	"github.com/durajet/durajet/pkg/durable"
)

// Role serves until ctx ends. It logs to slog.Default, and calls ready once it takes work.
type Role func(ctx context.Context, nc *nats.Conn, settings *config.Settings, ready func()) error

const (
	exitFailure  = 1
	exitSettings = 2
)

// Main runs a role and ends the process.
func Main(program config.Program, defaultHub string, role Role, checks ...Check) {
	os.Exit(run(program, defaultHub, role, checks...))
}

func run(program config.Program, defaultHub string, role Role, checks ...Check) (exitCode int) {
	flags := pflag.NewFlagSet(filepath.Base(os.Args[0]), pflag.ContinueOnError)
	config.Declare(flags, program, defaultHub)
	probing := flags.Bool("check-health", false, "ask the process that serves --health, and exit 0 if it is healthy, else 1")
	for _, check := range checks {
		flags.Bool(check.Flag, false, check.Usage)
	}
	settings, err := parse(flags, program)
	asked := slices.IndexFunc(checks, func(c Check) bool { return flags.Lookup(c.Flag).Value.String() == "true" })
	switch {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Printf(usage, flags.Name(), program, flags.FlagUsages())
		return 0
	case err == nil && *probing:
		err = Probe(settings.Health)
	case err == nil && asked >= 0:
		var passed bool
		if passed, err = checks[asked].run(program, settings); err == nil && !passed {
			return exitFailure
		}
	case err == nil:
		slog.SetDefault(NewLogger(os.Stderr, settings.LogFormat, settings.LogLevel))
		if err := serve(UntilSignal(), program, settings, role); err != nil {
			slog.Error(string(program)+" failed", "error", err)
			return exitFailure
		}
		slog.Info(string(program) + " stopped")
	}
	if err == nil {
		return 0
	}
	fmt.Fprintf(terminal.Lines{To: os.Stderr}, "%s: %s\n", flags.Name(), config.Redact(err.Error()))
	if *probing {
		return exitFailure // Docker reserves 2
	}
	return exitSettings
}

const usage = `Usage: %[1]s [flags]

Runs a Durajet %[2]s. Settings come from flags, then the environment
(--log-level is DURAJET_LOG_LEVEL), then configs/%[2]s.yaml if it exists.

%[3]s`

func parse(flags *pflag.FlagSet, program config.Program) (*config.Settings, error) {
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	if err := flags.Parse(os.Args[1:]); err != nil {
		return nil, config.FlagError(err)
	}
	if flags.NArg() > 0 {
		return nil, errors.New("unexpected argument: every setting is a flag, such as --server URL; see --help")
	}
	return config.Load(flags, program)
}

// NewLogger returns a logger in the format "json", or else in text.
func NewLogger(w io.Writer, format string, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(terminal.Lines{To: w}, options)) // JSON lets some controls through
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// WithCodec adds the codec of the setting payload-keys, if that is set, to a role's bindings.
func WithCodec(settings *config.Settings, bindings []durable.Binding) []durable.Binding {
	if settings.Codec == nil {
		return bindings
	}
	return append(slices.Clip(bindings), durable.UseCodec(settings.Codec))
}
