package examples_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
)

// start starts a sample on the JSON that a person would type.
func start(t *testing.T, name, input string, holds ...func(*durabletest.Hub)) (*durabletest.Hub, *durabletest.Instance) {
	t.Helper()
	hub := durabletest.New(t, examples.Bindings()...)
	for _, hold := range holds {
		hold(hub)
	}
	instance, err := hub.StartJSON(name, input)
	require.NoError(t, err)
	return hub, instance
}

func holding[In, Out any](a durable.Activity[In, Out]) func(*durabletest.Hub) {
	return func(hub *durabletest.Hub) { durabletest.Hold(hub, a) }
}

func assertOutput(t *testing.T, want string, instance *durabletest.Instance) {
	t.Helper()
	status := instance.Wait()
	require.Equal(t, events.Completed, status.Phase, "error: %v", status.Error)
	assert.JSONEq(t, want, string(status.Output))
}

func assertFailure(t *testing.T, want error, instance *durabletest.Instance) {
	t.Helper()
	status := instance.Wait()
	require.Equal(t, events.Failed, status.Phase)
	assert.ErrorIs(t, status.Error, want)
}

func seconds(counts ...float64) (waits []time.Duration) {
	for _, count := range counts {
		waits = append(waits, time.Duration(count*float64(time.Second)))
	}
	return waits
}

func TestHelloGreetsThroughOneActivity(t *testing.T) {
	for name, local := range map[string]bool{"hello": false, "hello-local": true} {
		_, hello := start(t, name, `"Tokyo"`)

		assertOutput(t, `"Hello, Tokyo!"`, hello)
		assert.Equal(t, local, hello.Recorded(events.TaskScheduled)[0].Local)
	}
}

func TestFanOutStartsEveryGreetingAtOnceAndKeepsTheirOrder(t *testing.T) {
	hub, fanOut := start(t, "fan-out", `["a", "b"]`, holding(examples.Greet))
	tasks := durabletest.Calls(hub, examples.Greet)
	require.Len(t, tasks, 2)

	tasks[1].Complete("B")
	tasks[0].Complete("A")

	assertOutput(t, `["A", "B"]`, fanOut)
}

func TestCounterStopsWhereStopStandsAmongTheAdds(t *testing.T) {
	_, counter := start(t, "counter", `10`)

	counter.Suspend() // so that they all come in one turn
	for _, e := range [][2]string{{"add", `1`}, {"add", `"two"`}, {"ADD", `2.5`}, {"stop", `true`}, {"add", `100`}} {
		counter.RaiseJSON(e[0], e[1])
	}
	counter.Resume()

	assertOutput(t, `13.5`, counter)
	assert.Equal(t, 4, counter.Runs())
	assert.Equal(t, map[string]int{"add": 1}, counter.Status().Unread)
}

func TestSenselessInputIsRefusedWithItsCause(t *testing.T) {
	hub := durabletest.New(t, examples.Bindings()...)
	for _, c := range []struct{ name, input, want string }{
		{"hello", `42`, "cannot unmarshal number"},
		{"counter", `"1"`, "cannot unmarshal string"},
		{"sleep", ``, `either "for"`},
		{"sleep", `{"for": "1s", "until": "2030-01-01T00:00:00Z"}`, `either "for"`},
		{"sleep", `{"four": "1s"}`, `unknown field "four"`},
		{"sleep", `{"for": "2 days"}`, "not a duration"},
		{"sleep", `{"for": "-1s"}`, `"for" must be zero or more`},
		{"approval", `{}`, `"deadline" must be given`},
		{"flaky", `{"failures": 1}`, "FirstInterval"},
		{"flaky", `{"retry": {"firstInterval": "1s", "maxAttempts": 0}}`, "MaxAttempts"},
		{"flaky", `{"retry": {"firstInterval": "1s", "maxAttempts": 1, "timeOuts": "1s"}}`, "timeOuts"},
		{"retry-fixed", `{"failures": -1}`, `"failures"`},
		{"retry-by-status", `{}`, `"responses"`},
		{"retry-by-status", `{"responses": [7]}`, "no HTTP status code"},
		{"release", `{"interval": "-1s"}`, `"interval"`},
		{"booking", `{}`, `"seat"`},
		{"circuit-breaker", `{"coolDown": "-1s"}`, `"coolDown"`},
		{"timeout", `{"deadline": "-1s"}`, `"deadline"`},
		{"monitor", `{}`, `"polls"`},
		{"scheduled", `{}`, `"at"`},
		{"cron", `{}`, `"schedule"`},
		{"cron", `{"schedule": "0 0 30 2 *"}`, "no date matches it"},
		{"cron", `{"schedule": "TZ=UTC"}`, `time zone by itself`},
		{"cron", `{"schedule": "@daily", "zone": "Mars/Olympus"}`, "Mars/Olympus"},
		{"reminders", `{"to": "a", "text": "b", "followUps": [{"text": "c"}]}`, `"followUps.after"`},
		{"long-wait", `{}`, `"for"`},
	} {
		_, err := hub.StartJSON(c.name, c.input)

		assert.ErrorContains(t, err, c.want, "%s %s", c.name, c.input)
	}
}
