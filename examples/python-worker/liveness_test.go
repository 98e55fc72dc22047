//go:build ci

package pythonworker_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
)

func TestTheOverviewShowsTheWorker(t *testing.T) {
	e := orchestrated(t)
	startWorker(e)
	overview, err := e.Client.Overview(e.Ctx)
	require.NoError(t, err)
	require.Len(t, overview.Workers, 1)
	require.Contains(t, overview.Workers[0].Activities, step.Name())
}

func TestATaskThatOutlastsItsLeaseRunsOnce(t *testing.T) {
	e := orchestrated(t)
	one, other := startWorker(e), startWorker(e)
	path, open := gate(t)
	run := testenv.Start(e, flow, order{Text: "long", Until: path})
	e.Until("it runs", func() bool { return one.runs("long")+other.runs("long") > 0 })

	time.Sleep(2*attempt.Lease + time.Second) // the passing of time is what is tested
	queue, err := openHub(e).Tasks.Consumer(e.Ctx, step.Name())
	require.NoError(t, err)
	open()

	require.Equal(t, "long", resultOf(e, run))
	require.Equal(t, 1, one.runs("long")+other.runs("long"))
	require.Zero(t, queue.CachedInfo().NumRedelivered)
}

func TestCancellingReachesTheCodeAndItsOutcomeIsRecorded(t *testing.T) {
	e := orchestrated(t)
	p := startWorker(e)
	path, _ := gate(t)
	run := testenv.Start(e, flow, order{Text: "long", Until: path})
	p.untilPrinted(e, "ran long")

	_, err := e.Client.Cancel(e.Ctx, run.ID, "")
	require.NoError(t, err)

	require.Equal(t, "stopped as asked", e.UntilRecorded(run.ID, events.TaskFailed, 1)[0].Failure.Message)
	untilTidy(e)
}

func TestTerminatingLetsGoOfATaskThatHangs(t *testing.T) {
	e := orchestrated(t)
	p := startWorker(e)
	run := testenv.Start(e, flow, order{Text: "hang"})
	p.untilPrinted(e, "ran hang")

	_, err := e.Client.Terminate(e.Ctx, run.ID, "")
	require.NoError(t, err)

	untilTidy(e)
}

func TestTheTaskOfAWorkerThatEndsMovesAndSpendsNoAttempt(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			e := orchestrated(t)
			first := startWorker(e, "--drain-timeout", "0.1")
			path, open := gate(t)
			run := testenv.Start(e, flow, order{Text: "long", Until: path})
			first.untilPrinted(e, "ran long")

			require.NoError(t, first.Process.Signal(signal))
			require.Equal(t, signal == syscall.SIGTERM, first.Wait() == nil)
			second := startWorker(e)
			second.untilPrinted(e, "ran long")
			open()

			require.Equal(t, "long", resultOf(e, run))
			require.Len(t, testenv.OfType(e.History(run.ID), events.TaskScheduled), 1)
			untilTidy(e)
		})
	}
}

func TestAWorkerThatIsStoppingFinishesItsTaskWithNoOrchestratorUp(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	first, p := e.Orchestrator(orchestrator.Config{}, flow.Bind(runFlow)), startWorker(e)
	path, open := gate(t)
	run := testenv.Start(e, flow, order{Text: "long", Until: path}, client.WithID("é.* >"))
	p.untilPrinted(e, "ran long")
	first.Crash()

	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	p.untilPrinted(e, "worker stopping")
	open()
	require.NoError(t, p.Wait())

	e.Orchestrator(orchestrator.Config{}, flow.Bind(runFlow))
	require.Equal(t, "long", resultOf(e, run))
}

func TestATaskThatKillsFiveWorkersFails(t *testing.T) {
	e := orchestrated(t)
	run := testenv.Start(e, flow, order{Text: "die", Retry: thrice})
	for range 2 {
		p := launch(e, "testdata/worker.py")
		p.untilPrinted(e, "ran die")
		require.Error(t, p.Wait())
	}
	state, key := openHub(e).State, "strikes."+e.UntilRecorded(run.ID, events.TaskScheduled, 1)[0].ID()
	strikes, _, err := state.Get(e.Ctx, key)
	require.NoError(t, err)
	require.Equal(t, "2", string(strikes))
	_, err = state.Write(e.Ctx, state.Put(key, []byte("4"))) // each death costs a lease, so skip two
	require.NoError(t, err)
	launch(e, "testdata/worker.py").untilPrinted(e, "ran die")

	startWorker(e)

	_, err = run.Result(e.Ctx)
	require.ErrorIs(t, err, durable.ErrKilledWorker)
	untilTidy(e)
}

func TestAWorkerSaysWhyItCannotServe(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	misspelt := launch(e, "worker.py", "--hub", "tset")
	require.Error(t, misspelt.Wait())
	require.Contains(t, misspelt.printed.String(), "cannot serve hub tset")

	orphan := startWorker(e)
	e.StopServer()
	require.Error(t, orphan.Wait())
	require.Contains(t, orphan.printed.String(), "lost NATS")
}

func TestATaskThatWentBackToItsBreakerRunsOnce(t *testing.T) {
	guarded := durable.NewOrchestration[order, string]("guarded")
	e := orchestrated(t, guarded.Bind(step.WithBreaker(durable.Breaker{}).Call))
	run := testenv.Start(e, guarded, order{Text: "held"})
	e.UntilRecorded(run.ID, events.TaskAdmitted, 1)
	_, err := e.Client.OpenBreaker(e.Ctx, step.Name(), "", "")
	require.NoError(t, err)

	p := startWorker(e)
	e.UntilRecorded(run.ID, events.TaskHeld, 2)
	_, err = e.Client.CloseBreaker(e.Ctx, step.Name(), "")
	require.NoError(t, err)

	require.Equal(t, "held", resultOf(e, run))
	p.untilPrinted(e, "ran held")
	require.Equal(t, 1, p.runs("held"))
}
