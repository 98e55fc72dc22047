package service

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// ErrInterrupted is the cause with which the context of UntilSignal ends.
var ErrInterrupted = errors.New("interrupted")

// UntilSignal returns a context that ends on SIGTERM or SIGINT. A second signal ends the process at once.
func UntilSignal() context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		<-signals
		cancel(ErrInterrupted)
		<-signals
		os.Exit(exitFailure)
	}()
	return ctx
}
