package client_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testleak"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
)

func TestMain(m *testing.M) { testleak.Parallel(m, 8) }

const prefix = "durajet." + testenv.Hub + "."

var (
	echo    = durable.NewOrchestration[string, string]("echo")
	collect = durable.NewOrchestration[int, []string]("collect") // waits for finish, then takes that many notes
	counter = durable.NewOrchestration[int, int]("counter")      // continues as new after each add
	broken  = durable.NewOrchestration[string, string]("broken")

	note   = durable.NewEvent[string]("note")
	finish = durable.NewEvent[struct{}]("finish")
	add    = durable.NewEvent[int]("add")
)

func orchestrations() []durable.Binding {
	return []durable.Binding{
		echo.Bind(func(_ *durable.Context, text string) (string, error) { return text, nil }),
		broken.Bind(func(_ *durable.Context, text string) (string, error) { panic(text) }),
		collect.Bind(func(ctx *durable.Context, count int) (notes []string, _ error) {
			if _, err := finish.Wait(ctx); err != nil {
				return nil, err
			}
			for range count {
				text, err := note.Wait(ctx)
				if err != nil {
					return nil, err
				}
				notes = append(notes, text)
			}
			return notes, nil
		}),
		counter.Bind(func(ctx *durable.Context, sum int) (int, error) {
			next := add.Next(ctx)
			if won, err := durable.First(ctx, next, finish.Next(ctx)); won != next {
				return sum, err
			}
			amount, err := next.Await(ctx)
			if err != nil {
				return 0, err
			}
			return counter.ContinueAsNew(sum + amount)
		}),
	}
}

// served is a hub with an orchestrator and, if more has activities, a worker.
func served(t *testing.T, more ...durable.Binding) *testenv.Env {
	t.Helper()
	return testenv.Serve(t, append(orchestrations(), more...)...)
}

func startOrchestrator(e *testenv.Env, more ...durable.Binding) *testenv.Process {
	return e.Orchestrator(orchestrator.Config{}, append(orchestrations(), more...)...)
}

// publish does what `nats pub -J` does. Headers come as pairs of name and value.
func publish(e *testenv.Env, subject, body string, headers ...string) {
	e.T.Helper()
	msg := &nats.Msg{Subject: prefix + subject, Data: []byte(body), Header: nats.Header{}}
	for i := 0; i < len(headers); i += 2 {
		msg.Header.Add(headers[i], headers[i+1])
	}
	js, err := jetstream.New(e.Conn)
	require.NoError(e.T, err)
	_, err = js.PublishMsg(e.Ctx, msg)
	require.NoError(e.T, err)
}

// cloudEvent is a structured CloudEvent with these further members.
func cloudEvent(id string, members ...string) string {
	return `{"specversion":"1.0","type":"com.example.test","source":"/test","id":"` + id + `",` + strings.Join(members, ",") + `}`
}

func binaryHeaders(id string, more ...string) []string {
	return append([]string{"ce-specversion", "1.0", "ce-type", "com.example.test", "ce-source", "/test", "ce-id", id}, more...)
}

func raise[T any](e *testenv.Env, id string, event durable.Event[T], data T, options ...client.RaiseOption) {
	e.T.Helper()
	_, err := client.Raise(e.Ctx, e.Client, id, event, data, options...)
	require.NoError(e.T, err)
}

func resultOf[In, Out any](e *testenv.Env, o durable.Orchestration[In, Out], id string) Out {
	e.T.Helper()
	output, err := client.Attach(e.Client, o, id).Result(e.Ctx)
	require.NoError(e.T, err, "instance %q", id)
	return output
}

// finished raises finish and returns the output.
func finished[In, Out any](e *testenv.Env, o durable.Orchestration[In, Out], id string) Out {
	e.T.Helper()
	raise(e, id, finish, struct{}{})
	return resultOf(e, o, id)
}

func statusOf(e *testenv.Env, id string) *events.Status {
	e.T.Helper()
	status, err := e.Client.Status(e.Ctx, id)
	require.NoError(e.T, err)
	return status
}

func waitFor(e *testenv.Env, id string) *events.Status {
	e.T.Helper()
	status, err := e.Client.Wait(e.Ctx, id)
	require.NoError(e.T, err)
	return status
}

func listIDs(e *testenv.Env, filter client.Filter) []string {
	e.T.Helper()
	statuses, err := e.Client.List(e.Ctx, filter)
	require.NoError(e.T, err)
	ids := []string{}
	for _, status := range statuses {
		ids = append(ids, status.ID)
	}
	return ids
}

// untilRejected waits for at least count rejections, and returns them all.
func untilRejected(e *testenv.Env, count int) (rejections []*client.Rejection) {
	e.T.Helper()
	e.Until("the rejections are kept", func() bool {
		var err error
		rejections, err = e.Client.Rejected(e.Ctx, 0)
		require.NoError(e.T, err)
		return len(rejections) >= count
	})
	return rejections
}

func receive[T any](e *testenv.Env, what string, from <-chan T) (value T) {
	e.T.Helper()
	select {
	case value = <-from:
	case <-e.Ctx.Done():
		require.FailNow(e.T, "gave up waiting until "+what)
	}
	return value
}

// hanging is an activity that runs until it is cancelled, and then until it is released.
type hanging struct {
	durable.Activity[string, string]
	started, cancelled, release chan struct{}
}

func newHanging() *hanging {
	return &hanging{durable.NewActivity[string, string]("hang"), make(chan struct{}, 8), make(chan struct{}, 8), make(chan struct{})}
}

func (h *hanging) binding() durable.Binding {
	return h.Bind(func(ctx context.Context, text string) (string, error) {
		h.started <- struct{}{}
		<-ctx.Done()
		if errors.Is(context.Cause(ctx), durable.ErrCancelled) {
			h.cancelled <- struct{}{}
		}
		select {
		case <-h.release:
		case <-time.After(testenv.Patience):
		}
		return text, nil
	})
}
