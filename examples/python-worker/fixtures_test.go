//go:build ci

package pythonworker_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testleak"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/retry"
)

func TestMain(m *testing.M) { testleak.Parallel(m, 16) }

// order tells the activity in testdata/worker.py what to do.
type order struct {
	Text       string        `json:"text"`
	Failures   int           `json:"failures"`
	Permanent  bool          `json:"permanent"`
	RetryAfter float64       `json:"retryAfter"`
	Until      string        `json:"until"` // a file to wait for
	Retry      *retry.Policy `json:"retry"`
}

var (
	step        = durable.NewActivity[order, string]("step")
	flow        = durable.NewOrchestration[order, string]("flow")
	errDeclined = durable.NewError("test.declined", "declined")
)

// runFlow waits for the real outcome of its step, even if it is cancelled.
func runFlow(ctx *durable.Context, in order) (string, error) {
	call := step
	if in.Retry != nil {
		call = step.WithRetry(*in.Retry)
	}
	return call.Start(ctx, in).Await(ctx.Detached())
}

// orchestrated is a hub with an orchestrator, and no worker yet.
func orchestrated(t *testing.T, more ...durable.Binding) *testenv.Env {
	t.Parallel()
	e := testenv.New(t)
	e.Orchestrator(orchestrator.Config{}, append(more, flow.Bind(runFlow))...)
	return e
}

// python is a worker's process.
type python struct {
	*exec.Cmd
	printed testproc.Output
}

func launch(e *testenv.Env, script string, args ...string) *python {
	p := &python{Cmd: exec.Command("python3", append([]string{script, "--server", e.URL(), "--hub", testenv.Hub}, args...)...)}
	p.Stdout, p.Stderr, p.Env = &p.printed, &p.printed, append(os.Environ(), "PYTHONPATH=.", "PYTHONDONTWRITEBYTECODE=1")
	require.NoError(e.T, p.Start())
	e.T.Cleanup(func() {
		p.kill()
		require.NotContains(e.T, p.printed.String(), "Traceback")
		if e.T.Failed() {
			e.T.Log(p.printed.String())
		}
	})
	return p
}

func startWorker(e *testenv.Env, args ...string) *python {
	p := launch(e, "testdata/worker.py", args...)
	p.untilPrinted(e, "worker ready")
	return p
}

func (p *python) untilPrinted(e *testenv.Env, text string) {
	e.T.Helper()
	e.Until("the worker prints "+text, func() bool { return strings.Contains(p.printed.String(), text) })
}

func (p *python) runs(text string) int { return strings.Count(p.printed.String(), "ran "+text+" as ") }

func (p *python) kill() {
	_ = p.Process.Kill() // it may have ended
	_ = p.Wait()
}

// gate is a file that an activity waits for.
func gate(t *testing.T) (path string, open func()) {
	path = filepath.Join(t.TempDir(), "open")
	return path, func() { require.NoError(t, os.WriteFile(path, nil, 0o600)) }
}

func resultOf[Out any](e *testenv.Env, run *client.Run[Out]) Out {
	e.T.Helper()
	output, err := run.Result(e.Ctx)
	require.NoError(e.T, err)
	return output
}

func openHub(e *testenv.Env) *hub.Hub {
	h, err := hub.Open(e.Ctx, e.Conn, testenv.Hub, hub.Options{MustExist: true})
	require.NoError(e.T, err)
	return h
}

// untilTidy waits until every task is acknowledged, and has left no key or object behind.
func untilTidy(e *testenv.Env) {
	e.T.Helper()
	h := openHub(e)
	e.Until("nothing is left of the tasks", func() bool {
		queue, err := h.Tasks.Consumer(e.Ctx, step.Name())
		require.NoError(e.T, err)
		strikes, err := h.State.Last(e.Ctx, h.State.Subject("strikes.>"))
		require.NoError(e.T, err)
		progress, err := h.State.Last(e.Ctx, h.State.Subject(attempt.ProgressKeys+">"))
		require.NoError(e.T, err)
		parcels, err := h.Parcels.Info(e.Ctx)
		require.NoError(e.T, err)
		return queue.CachedInfo().NumPending == 0 && queue.CachedInfo().NumAckPending == 0 && strikes == nil && progress == nil && parcels.State.Msgs == 0
	})
}
