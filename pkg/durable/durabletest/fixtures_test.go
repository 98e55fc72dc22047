package durabletest_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
)

var (
	subject = durable.NewOrchestration[int, string]("subject")
	child   = durable.NewOrchestration[int, string]("child")
	echo    = durable.NewActivity[string, string]("echo")
	work    = durable.NewActivity[int, string]("work") // has no code
	ping    = durable.NewEvent[string]("ping")
	errBusy = durable.NewError("test.busy", "busy")
)

type code = func(*durable.Context) (string, error)

func bind(o durable.Orchestration[int, string], body code) durable.Binding {
	return o.Bind(func(ctx *durable.Context, _ int) (string, error) { return body(ctx) })
}

func build(body code, more ...durable.Binding) []durable.Binding {
	return append(more, bind(subject, body), echo.Bind(func(_ context.Context, text string) (string, error) { return text, nil }))
}

func encrypted(t *testing.T, key byte) durable.Binding {
	codec, err := aesgcm.New(bytes.Repeat([]byte{key}, 32))
	require.NoError(t, err)
	return durable.UseCodec(codec)
}

// recorder is a test whose failure is a value.
type recorder struct {
	failure  string
	cleanups []func()
}

func (r *recorder) Helper()                {}
func (r *recorder) Logf(string, ...any)    {}
func (r *recorder) Cleanup(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *recorder) Fatalf(format string, args ...any) {
	r.failure += fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// failureOf runs a test, and returns what it failed with.
func failureOf(test func(durabletest.T)) string {
	r := new(recorder)
	apart := func(part func()) {
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			part()
		}()
		<-ended
	}
	apart(func() { test(r) })
	for _, cleanup := range slices.Backward(r.cleanups) {
		apart(cleanup)
	}
	return r.failure
}

func failureOfRun(body code, more ...durable.Binding) string {
	return failureOf(func(t durabletest.T) {
		durabletest.Start(durabletest.New(t, build(body, more...)...), subject, 0).Output()
	})
}
