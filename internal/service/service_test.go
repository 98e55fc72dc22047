package service_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/cli"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

var hang = durable.NewActivity[int, int]("hang")

var stuck = durable.NewOrchestration[int, int]("stuck")

func TestMain(m *testing.M) {
	bindings := append(examples.Bindings(), stuck.Bind(hang.Call), hang.Bind(func(ctx context.Context, _ int) (int, error) {
		slog.Info("hanging")
		<-ctx.Done()
		return 0, ctx.Err()
	}))
	bindings = slices.Concat(bindings, carelessCode(), documentCode())
	testproc.Main(m, map[string]func(){
		"orchestrator": func() { orchestrator.Main(testenv.Hub, bindings...) },
		"worker":       func() { worker.Main(testenv.Hub, bindings...) },
		"durajet":      cli.Main,
	})
}

func role(e *testenv.Env, name string, args ...string) *testproc.Process {
	return testproc.Command(e.T, name, args...).With("NATS_URL=" + e.URL())
}

func TestRolesServeAndStopCleanly(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	o := role(e, "orchestrator", "--partitions", "3", "--log-format", "json").With("DURAJET_CONCURRENCY=2").Begin()
	w := role(e, "worker").With("DURAJET_PARTITIONS=3").Begin()
	o.UntilPrinted(`"partitions":3`)
	run, err := e.Client.StartJSON(e.Ctx, "hello", []byte(`"Tokyo"`))
	require.NoError(t, err)
	output, err := run.Result(e.Ctx)
	require.NoError(t, err)
	assert.JSONEq(t, `"Hello, Tokyo!"`, string(output))
	assert.Contains(t, role(e, "orchestrator", "--partitions", "4").Expect(1).Err.String(), "partitions")

	require.NoError(t, o.Process.Signal(syscall.SIGTERM))
	require.NoError(t, w.Process.Signal(syscall.SIGINT))
	w.Expect(0)
	for line := range strings.Lines(o.Expect(0).Err.String()) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
}

func TestSettingsReachTheEngine(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	role(e, "orchestrator", "--max-events", "1").Begin()
	role(e, "worker").Begin()
	run, err := e.Client.StartJSON(e.Ctx, "hello", []byte(`"Tokyo"`))
	require.NoError(t, err)
	status, err := run.Wait(e.Ctx)
	require.NoError(t, err)
	assert.Equal(t, events.Blocked, status.Phase)
}

func healthAddress(p *testproc.Process) string {
	p.UntilPrinted("serving health checks")
	return regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(p.Err.String())[1]
}

func untilHealth(p *testproc.Process, code int) {
	url := "http://" + healthAddress(p) + "/healthz"
	p.Until(func() bool {
		response, err := http.Get(url)
		return err == nil && response.Body.Close() == nil && response.StatusCode == code
	})
}

func TestHealthFollowsTheServer(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	url := e.URL()
	e.StopServer()
	w := testproc.Command(t, "worker", "--server", url, "--health", "127.0.0.1:0").Begin()
	check := func() *testproc.Process {
		return role(e, "worker", "--check-health").With("DURAJET_HEALTH=" + strings.TrimPrefix(healthAddress(w), "127.0.0.1"))
	}
	w.UntilPrinted("waiting for NATS")
	assert.Contains(t, check().Expect(1).Err.String(), "503")

	e.StartServer()
	untilHealth(w, http.StatusOK)
	check().Expect(0)
	assert.Contains(t, role(e, "worker", "--health", healthAddress(w)).Expect(1).Err.String(), "address already in use")

	e.StopServer()
	untilHealth(w, http.StatusServiceUnavailable)
	e.StartServer()
	untilHealth(w, http.StatusOK)
	assert.Contains(t, role(e, "worker", "--check-health").Expect(1).Err.String(), "DURAJET_HEALTH")
}

func TestASignalEndsTheWaitForAServer(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	o := role(e, "orchestrator")
	e.StopServer()
	o.Begin().UntilPrinted("waiting for NATS")
	require.NoError(t, o.Process.Signal(syscall.SIGTERM))
	o.Expect(0)
}

func TestASecondSignalEndsTheDrain(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Orchestrator(orchestrator.Config{}, stuck.Bind(hang.Call))
	w := role(e, "worker", "--drain-timeout", "1h", "--health", "127.0.0.1:0").Begin()
	testenv.Start(e, stuck, 0)
	w.UntilPrinted("hanging")
	untilHealth(w, http.StatusOK)
	require.NoError(t, w.Process.Signal(syscall.SIGTERM))
	untilHealth(w, http.StatusServiceUnavailable)
	require.NoError(t, w.Process.Signal(syscall.SIGTERM))
	w.Expect(1)
}

func TestHelpAndMistakesHoldNoSecret(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	url := strings.Replace(e.URL(), "://", "://bob:"+secret+"@", 1)
	for _, c := range []struct {
		args, want string
		code       int
	}{
		{"--password %[2]s --server %[1]s --help", "--drain-timeout", 0},
		{"%[1]s", "unexpected argument", 2},
		{"--hub %[1]s", "--hub: hub name", 2},
		{"--drain-timeout 5 --token %[2]s", `--drain-timeout: "5"`, 2},
	} {
		p := role(e, "worker", strings.Fields(fmt.Sprintf(c.args, url, secret))...).With("DURAJET_TOKEN=" + secret).Expect(c.code)
		assert.Contains(t, p.Printed(), c.want)
		assert.NotContains(t, p.Printed(), secret)
	}
}
