// Package rig builds, starts, watches and stops the processes of a measurement. Whatever goes wrong spoils
// the measurement, so its functions end the command instead of returning errors.
package rig

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

type failure struct{ error }

// Main runs a command. After a failed Check or an interrupt, its deferred calls run and it exits with 1.
func Main(run func(context.Context)) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			Say("error: %v", cause.error)
			os.Exit(1)
		default:
			panic(cause)
		}
	}()
	run(ctx)
}

// Check ends the command if there is an error. Call it only on the goroutine of Main.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must is Check for a call that also returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Say writes a line of progress.
func Say(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
