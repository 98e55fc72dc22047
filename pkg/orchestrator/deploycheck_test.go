package orchestrator_test

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
)

var (
	checked  = orchestrator.Config{Hub: testenv.Hub}
	waiter   = durable.NewOrchestration[int, int]("waiter")
	waiterV1 = waiter.Bind(func(ctx *durable.Context, _ int) (int, error) { return number.Wait(ctx) })
	// touchy sleeps first if its input is 1, and panics at the number 13.
	touchy = waiter.Bind(func(ctx *durable.Context, input int) (int, error) {
		if input == 1 {
			_ = ctx.Sleep(time.Hour)
		}
		n, err := number.Wait(ctx)
		if n == 13 {
			panic("unlucky\nnumber")
		}
		return n, err
	})
)

func TestCheckDeployListsWhatWouldBlockAndStoresNothing(t *testing.T) {
	r := newRig(t)
	live := r.Orchestrator(small, waiterV1)
	for id, input := range map[string]int{"fits": 0, "a.b *": 1, "suspended": 0, "finished": 1} {
		testenv.Start(r.Env, waiter, input, client.WithID(id))
	}
	testenv.Start(r.Env, nap, 0, client.WithID("unknown"))
	_, err := r.Client.Suspend(r.Ctx, "suspended", "")
	require.NoError(t, err)
	r.raise("suspended", 13)
	r.raise("finished", 0)
	r.untilPhase("finished", events.Completed)
	live.Stop()
	stored := func() (last []uint64) {
		for _, s := range []*stream.Stream{r.hub.History, r.hub.Inbox, r.hub.Intake, r.hub.Tasks, r.hub.Rejected, r.hub.State.Stream} {
			info, err := s.Info(r.Ctx)
			require.NoError(t, err)
			last = append(last, info.State.LastSeq)
		}
		return last
	}
	before := stored()

	report, err := checked.CheckDeploy(r.Ctx, r.Conn, touchy)

	require.NoError(t, err)
	assert.Equal(t, `a.b * (waiter, version 1, Running): the code diverged from its history at position 2: the history has nothing, the code asked for TimerCreated
suspended (waiter, version 1, Suspended): the code panicked: unlucky\nnumber
unknown (nap, version 1, Blocked): orchestration "nap" is unknown to this build
3 of 4 unfinished instances would block under this build`, report.String())

	report, err = checked.CheckDeploy(r.Ctx, r.Conn, basics(new(atomic.Int32), waiterV1)...)
	require.NoError(t, err)
	assert.Equal(t, &orchestrator.DeployReport{Checked: 4}, report, "a build that fits unblocks")
	assert.Equal(t, before, stored())

	_, err = orchestrator.Config{Hub: "misspelt"}.CheckDeploy(r.Ctx, r.Conn, touchy)
	assert.ErrorIs(t, err, hub.ErrNotFound)
}

func TestCheckDeployOutlastsCodeThatSpins(t *testing.T) {
	r := newRig(t)
	r.Orchestrator(small, waiterV1)
	const count = 30
	for range count {
		testenv.Start(r.Env, waiter, 0)
	}
	var entered atomic.Int32
	spinner := waiter.Bind(func(*durable.Context, int) (int, error) {
		entered.Add(1)
		<-r.Ctx.Done()
		return 0, nil
	})

	report, err := orchestrator.Config{Hub: testenv.Hub, TurnTimeout: 100 * time.Millisecond}.CheckDeploy(r.Ctx, r.Conn, spinner)

	require.NoError(t, err)
	assert.Len(t, report.Misfits, count)
	assert.Contains(t, report.String(), "without waiting on its context")
	assert.Contains(t, report.String(), "not replayed")
	assert.Less(t, int(entered.Load()), count/2)
}

const checkedHubVariable = "CHECK_DEPLOY_OF"

func TestCheckDeployFlagTellsByItsExitCode(t *testing.T) {
	if server := os.Getenv(checkedHubVariable); server != "" {
		os.Args = []string{"orchestrator", "--check-deploy", "--server", server, "--hub", os.Args[len(os.Args)-1]}
		orchestrator.Main("other", touchy)
	}
	r := newRig(t)
	r.Orchestrator(small, waiterV1)
	check := func(hub string) string {
		cmd := exec.CommandContext(r.Ctx, os.Args[0], "-test.run=^"+t.Name()+"$", hub)
		cmd.Env = []string{checkedHubVariable + "=" + r.URL()}
		output, _ := cmd.CombinedOutput()
		return fmt.Sprint(string(output), "exit ", cmd.ProcessState.ExitCode())
	}

	testenv.Start(r.Env, waiter, 0)
	assert.Contains(t, check(testenv.Hub), "0 of 1 unfinished instances would block under this build\nexit 0")
	testenv.Start(r.Env, waiter, 1)
	assert.Contains(t, check(testenv.Hub), "TimerCreated\n1 of 2 unfinished instances would block under this build\nexit 1")
	assert.Contains(t, check("misspelt"), "no such hub: \"misspelt\"\nexit 2")
}

func BenchmarkCheckDeployOf1000(b *testing.B) {
	env := testenv.Serve(b, waiterV1)
	const count = 1000
	for i := range count {
		testenv.Start(env, waiter, 0, client.WithID(strconv.Itoa(i)))
	}
	for b.Loop() {
		report, err := checked.CheckDeploy(b.Context(), env.Conn, waiterV1)
		require.NoError(b, err)
		require.Equal(b, count, report.Checked)
	}
}
