package cli_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/cli"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
)

func TestMain(m *testing.M) { testproc.Main(m, map[string]func(){"durajet": cli.Main}) }

var (
	echo = durable.NewOrchestration[json.RawMessage, json.RawMessage]("echo")
	fail = durable.NewOrchestration[string, string]("fail")
)

func bindings() []durable.Binding {
	return append(examples.Bindings(),
		echo.Bind(func(_ *durable.Context, input json.RawMessage) (json.RawMessage, error) { return input, nil }),
		fail.Bind(func(_ *durable.Context, message string) (string, error) { return "", errors.New(message) }),
	)
}

func serve(t *testing.T) *testenv.Env {
	t.Parallel()
	return testenv.Serve(t, bindings()...)
}

func durajet(e *testenv.Env, args ...string) *testproc.Process {
	return testproc.Command(e.T, "durajet", args...).With("NATS_URL=" + e.URL())
}

func printed[T any](t testing.TB, p *testproc.Process) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(p.Out.String()), &value), p.Printed())
	return value
}

func TestAnInstanceFromStartToEnd(t *testing.T) {
	e := serve(t)
	started := printed[events.Status](t, durajet(e, "--json", "start", "approval", `{"deadline":"1h"}`, "--id", "a b/c").Expect(0))
	assert.Equal(t, []string{"a b/c", "approval", "Running"}, []string{started.ID, started.Name, string(started.Phase)})
	assert.Contains(t, durajet(e, "start", "approval", `{"deadline":"1h"}`, "--id", "a b/c").Expect(1).Err.String(), "exists")
	assert.Regexp(t, `waiting on +event approved`, durajet(e, "status", "a b/c").Expect(0).Out.String())

	assert.JSONEq(t, `{"id":"a b/c","decided":true}`, durajet(e, "raise", "a b/c", "approved", "true", "--json").Expect(0).Out.String())
	assert.JSONEq(t, `{"approved":true,"expired":false}`, string(printed[events.Status](t, durajet(e, "wait", "a b/c", "--json").Expect(0)).Output))
	assert.Equal(t, e.History("a b/c"), printed[[]*events.Event](t, durajet(e, "history", "a b/c", "--json").Expect(0)))
	assert.Regexp(t, `EventRaised +approved: true`, durajet(e, "history", "a b/c").Expect(0).Out.String())
	durajet(e, "raise", "a b/c", "approved", "true").Expect(1)
	assert.Contains(t, durajet(e, "start", "hello", `"again"`, "--id", "a b/c", "--reuse", "--wait").Expect(0).Out.String(), "Hello, again!")
}

func TestWaitExitsZeroOnlyForCompleted(t *testing.T) {
	e := serve(t)
	ends := func(phase events.Phase, args ...string) string {
		p := durajet(e, append(args, "--json")...).Expect(1)
		assert.Equal(t, phase, printed[events.Status](t, p).Phase)
		return p.Err.String()
	}
	ends(events.Failed, "start", "fail", `"boom"`, "--wait")
	ends(events.Blocked, "start", "helo", "--wait")
	assert.Contains(t, durajet(e, "start", "helo").Expect(0).Err.String(), "Blocked")
	for command, phase := range map[string]events.Phase{"cancel": events.Cancelled, "terminate": events.Terminated} {
		durajet(e, "start", "sleep", `{"for":"1h"}`, "--id", command).Expect(0)
		assert.Contains(t, ends(events.Running, "wait", command, "--timeout", "50ms"), "timed out after 50ms")
		durajet(e, command, command, "--reason", "enough").Expect(0)
		ends(phase, "wait", command)
		assert.Contains(t, durajet(e, "history", command).Expect(0).Out.String(), "enough")
	}
}

func TestWithNoOrchestrator(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	const stored = "stored, not yet decided"
	start := durajet(e, "start", "counter", "0", "--id", "c", "--json").Expect(0)
	assert.Equal(t, events.Pending, printed[events.Status](t, start).Phase)
	assert.Contains(t, start.Err.String(), stored)
	for _, args := range [][]string{{"start", "counter", "0", "--id", "c"}, {"raise", "c", "stop"}, {"start", "counter", "--id", "d"}, {"terminate", "d"}} {
		assert.Contains(t, durajet(e, args...).Expect(0).Out.String(), stored)
	}
	assert.Contains(t, durajet(e, "status", "c").Expect(0).Out.String(), "has no orchestrator")
	assert.Equal(t, "[]\n", durajet(e, "history", "c", "--json").Expect(0).Out.String())
	assert.Equal(t, "[]\n", durajet(e, "rejected", "--json").Expect(0).Out.String())

	wait := durajet(e, "wait", "c").Begin()
	wait.UntilPrinted("has no orchestrator")
	e.Orchestrator(orchestrator.Config{}, bindings()...)
	wait.Expect(0)
	e.Until("the second start is rejected", func() bool { return strings.Contains(durajet(e, "rejected").Expect(0).Out.String(), "exists") })
}

func TestListFilters(t *testing.T) {
	e := serve(t)
	durajet(e, "start", "echo", "1", "--id", "a", "--wait").Expect(0)
	durajet(e, "start", "fail", `"boom"`, "--id", "b", "--wait").Expect(1)
	durajet(e, "start", "echo", "2", "--id", "c", "--wait").Expect(0)
	for flags, want := range map[string]string{"": "cba", "--limit 2": "cb", "--status FAILED": "b", "--name echo": "ca"} {
		ids := ""
		for _, status := range printed[[]events.Status](t, durajet(e, strings.Fields("list --json "+flags)...).Expect(0)) {
			ids += status.ID
		}
		assert.Equal(t, want, ids, flags)
	}
	assert.Regexp(t, `(?m)^b +fail +Failed .* boom$`, durajet(e, "list").Expect(0).Out.String())
	assert.Equal(t, "[]\n", durajet(e, "list", "--status", "running", "--json").Expect(0).Out.String())
}

func TestChoosingAHubCreatesNone(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	_, err := client.New(e.Ctx, e.Conn, "other")
	require.NoError(t, err)
	assert.Regexp(t, `--hub.*other, test`, durajet(e, "list").Expect(1).Err.String())
	assert.Regexp(t, `no such hub: "tset".*other, test`, durajet(e, "start", "hello", "--hub", "tset").Expect(1).Err.String())
	durajet(e, "list").With("DURAJET_HUB=other").Expect(0)
	hubs, err := client.Hubs(e.Ctx, e.Conn)
	require.NoError(t, err)
	assert.Equal(t, []string{"other", "test"}, hubs)
}

func TestMistakesAreNamed(t *testing.T) {
	e := serve(t)
	for args, want := range map[string]string{
		"stats x":                      "Did you mean this? start status",
		"raise x":                      "missing <event>",
		"start hello a b":              "too many arguments",
		"start hello Tokyo":            `not JSON: invalid character 'T' looking for beginning of value; the shell`,
		"start hello 5":                "input",
		"start hello @missing.json":    "open missing.json",
		"start hello -":                "it is empty",
		"start hello --id=":            "instance id is blank",
		"start hello --reuse":          "--reuse needs --id",
		"start hello --timeout 1s":     "--timeout needs --wait",
		"start counter -1 --id":        "flag needs an argument: --id",
		"wait x --timeout 5":           "with a unit",
		"wait nobody":                  "no such instance",
		"list --status done":           "Completed, Failed",
		"list --limit -1":              "--limit",
		"list -password=hunter2":       "unknown flag: -p (",
		"nats://bob:hunter2@host list": `"nats://***@host"`,
	} {
		p := durajet(e, strings.Fields(args)...).Expect(1)
		assert.Contains(t, p.Err.String(), want)
		assert.Empty(t, p.Out.String())
	}
	list := durajet(e, "list")
	e.StopServer()
	assert.Contains(t, list.Expect(1).Err.String(), "durajet dev")
}

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	e := serve(t)
	const text = "a\x1b[2J\r\a\x7f\u009b\u202e\nb"
	input, err := json.Marshal(text)
	require.NoError(t, err)
	require.NoError(t, e.Conn.Publish("durajet.test.start.hello.x\x1b[2J", []byte(text+"\xff")))
	e.Until("it is rejected", func() bool {
		rejections, _ := e.Client.Rejected(e.Ctx, 0)
		return len(rejections) == 1
	})
	for _, format := range []string{"--json=false", "--json"} {
		for _, args := range [][]string{
			{"start", "fail", string(input), "--id", text, "--reuse", "--wait"}, {"status", text}, {"history", text}, {"list"},
			{"rejected"}, {"raise", text, "e"}, {"start", "sleep", `{"for":"1h"}`, "--id", text, "--reuse"},
			{"terminate", text, "--reason", text}, {"history", text}, {"start", "hello", "@" + text},
		} {
			p := durajet(e, append(args, format)...).Begin()
			p.End()
			assert.Regexp(t, `\\(u00|x)1b`, p.Printed(), args)
			assert.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}]|\nb`, p.Printed(), args)
		}
	}
	assert.Equal(t, text, printed[events.Status](t, durajet(e, "status", text, "--json").Expect(0)).ID)
}
