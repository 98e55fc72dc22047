package orchestrator_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

var (
	shipment = durable.NewOrchestration[int, string]("shipment")
	peek     = durable.NewQuery[int, int]("peek")
	addsOne  = step.Bind(func(_ context.Context, n int) (int, error) { return n + 1, nil })
)

// shipping takes a step, and another if extra says so, waits for a number, and adds that.
func shipping(version int, extra func(*durable.Context) bool) durable.Binding {
	return shipment.Version(version).Bind(func(ctx *durable.Context, n int) (_ string, err error) {
		input, label := n, "plain"
		peek.Handle(ctx, func(int) (int, error) { return input, nil })
		if extra(ctx) {
			label = "extra"
			_, err = step.Call(ctx, 0)
		}
		if err == nil {
			n, err = step.Call(ctx, n)
		}
		more, _ := number.Wait(ctx)
		return fmt.Sprint("v", version, " ", label, " ", n+more), err
	})
}

var (
	unpatched = shipping(1, func(*durable.Context) bool { return false })
	patched   = shipping(1, func(ctx *durable.Context) bool { return ctx.Patched("extra") })
	retired   = shipping(1, func(ctx *durable.Context) bool { ctx.RetirePatch("extra"); return true })
	cleaned   = shipping(1, func(*durable.Context) bool { return true })
	second    = shipping(2, func(*durable.Context) bool { return true })
)

func (r rig) replica(build string, bindings ...durable.Binding) *testenv.Process {
	return r.Orchestrator(orchestrator.Config{Build: build}, bindings...)
}

func (r rig) finish(run *client.Run[string]) string {
	r.raise(run.ID, 0)
	return result(r, run)
}

// untilLeasesAreShared waits until each of this many replicas owns a partition.
func (r rig) untilLeasesAreShared(replicas int) {
	r.Until("the partitions are shared", func() bool {
		table, owners := r.table(), map[string]bool{}
		for _, lease := range table.Leases[:small.Partitions] {
			owners[lease.Owner] = true
		}
		return len(table.Members) == replicas && len(owners) == replicas && !owners[""]
	})
}

func (r rig) assertNothingWasEverBlocked() {
	require.NoError(r.T, r.hub.History.Scan(r.Ctx, r.hub.Of(hub.History, ">"), 1, func(turn *stream.Msg) error {
		assert.NotContains(r.T, string(turn.Data), string(events.ExecutionBlocked))
		return nil
	}))
}

func TestVersionsRunSideBySideAndAnInstanceStaysOnItsOwn(t *testing.T) {
	r := newRig(t)
	r.Worker(worker.Config{}, addsOne)
	old := r.replica("old", unpatched)
	before := testenv.Start(r.Env, shipment, 1)
	old.Stop()

	report, err := checked.CheckDeploy(r.Ctx, r.Conn, second)
	require.NoError(t, err)
	assert.Contains(t, report.String(), `version 1 of orchestration "shipment" is unknown to this build`)
	r.replica("new", unpatched, second)

	assert.Equal(t, "v2 extra 2", r.finish(testenv.Start(r.Env, shipment, 1)))
	assert.Equal(t, "v1 plain 2", r.finish(testenv.Start(r.Env, shipment.Version(1), 1)))
	assert.Equal(t, "v1 plain 2", r.finish(before))
}

func TestPatchIsAddedRetiredAndDeleted(t *testing.T) {
	r := newRig(t)
	r.Worker(worker.Config{}, addsOne)
	live := r.replica("unpatched", unpatched)
	misfits := func(binding durable.Binding) (ids []string) {
		report, err := checked.CheckDeploy(r.Ctx, r.Conn, binding)
		require.NoError(t, err)
		for _, m := range report.Misfits {
			ids = append(ids, m.ID)
		}
		return ids
	}
	deploy := func(build string, binding durable.Binding) {
		require.Empty(t, misfits(binding))
		live.Stop()
		live = r.replica(build, binding)
	}
	before := testenv.Start(r.Env, shipment, 1)
	r.UntilRecorded(before.ID, events.TaskCompleted, 1)

	deploy("patched", patched)
	marked := testenv.Start(r.Env, shipment, 1)
	assert.Equal(t, []string{before.ID}, misfits(retired))
	assert.Equal(t, "v1 plain 2", r.finish(before))

	deploy("retired", retired)
	unmarked := testenv.Start(r.Env, shipment, 1)
	assert.Equal(t, []string{marked.ID}, misfits(cleaned))
	assert.Equal(t, "v1 extra 2", r.finish(marked))

	deploy("cleaned", cleaned)
	assert.Equal(t, "v1 extra 2", r.finish(unmarked))
	r.assertNothingWasEverBlocked()
}

// Whichever build joined last, and whatever first reaches an instance, the build that can run it does.
func TestOldReplicaLeavesANewInstanceToTheNewBuild(t *testing.T) {
	for _, first := range []string{"event", "query"} {
		t.Run(first, func(t *testing.T) {
			r := newRig(t)
			r.Worker(worker.Config{}, addsOne)
			r.replica("new", patched, second)
			var runs []*client.Run[string]
			for i := range 8 {
				runs = append(runs, testenv.Start(r.Env, shipment.Version(1+i%2), i, client.WithID("shipment-"+strconv.Itoa(i*i))))
				r.UntilRecorded(runs[i].ID, events.TaskCompleted, 2)
			}

			r.replica("old", unpatched)
			r.untilLeasesAreShared(2)

			for i, run := range runs {
				if first == "query" {
					input, err := client.Query(r.Ctx, r.Client, run.ID, peek, 0)
					require.NoError(t, err)
					assert.Equal(t, i, input)
				}
				r.raise(run.ID, 0)
				r.assertNothingWasEverBlocked()
				assert.Equal(t, fmt.Sprint("v", 1+i%2, " extra ", i+1), result(r, run))
			}
		})
	}
}

func TestInstanceThatNoBuildCanRunIsBlockedAndStopsNoOther(t *testing.T) {
	r := newRig(t)
	r.Worker(worker.Config{}, addsOne)
	r.replica("old", unpatched)
	r.replica("new", patched, second)

	for i := range 4 {
		r.untilPhase(testenv.Start(r.Env, shipment.Version(3), 0, client.WithID("third-"+strconv.Itoa(i))).ID, events.Blocked)
		assert.Equal(t, "v2 extra 1", r.finish(testenv.Start(r.Env, shipment.Version(2), 0)))
	}
}

// traffic starts, queries and finishes shipments until it is stopped, and counts their kinds.
type traffic struct {
	rig
	version atomic.Int32
	over    atomic.Bool
	callers sync.WaitGroup
	mu      sync.Mutex
	kinds   map[string]int
	total   int
}

func (r rig) startTraffic() *traffic {
	tr := &traffic{rig: r, kinds: map[string]int{}}
	for range 6 {
		tr.callers.Go(func() {
			for n := 0; !tr.over.Load() && assert.NoError(r.T, tr.ship(n)); n++ {
				continue
			}
		})
	}
	r.T.Cleanup(tr.stop)
	return tr
}

func (tr *traffic) ship(n int) error {
	run, err := client.Start(tr.Ctx, tr.Client, shipment, n, client.WithVersion(min(int(tr.version.Load()), 1+n%2)))
	if err != nil {
		return err
	}
	if run.Decided {
		if input, err := client.Query(tr.Ctx, tr.Client, run.ID, peek, 0); err != nil || input != n {
			return fmt.Errorf("the query gave %d for %d: %w", input, n, err)
		}
	}
	if _, err := client.Raise(tr.Ctx, tr.Client, run.ID, number, 10); err != nil {
		return err
	}
	output, err := run.Result(tr.Ctx)
	kind, right := strings.CutSuffix(output, " "+strconv.Itoa(n+11))
	if err != nil || !right {
		return fmt.Errorf("the result is %q for %d: %w", output, n, err)
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.kinds[kind]++
	tr.total++
	return nil
}

// until waits for some more shipments of a kind.
func (tr *traffic) until(kind string) {
	count := func() int {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		return tr.kinds[kind]
	}
	goal := count() + 10
	tr.Until("more shipments are "+kind, func() bool { return count() >= goal || tr.T.Failed() })
}

func (tr *traffic) stop() {
	tr.over.Store(true)
	tr.callers.Wait()
}

func TestRollingDeployAndRollbackLoseAndFailNothing(t *testing.T) {
	r := newRig(t)
	r.Worker(worker.Config{}, addsOne)
	old := []*testenv.Process{r.replica("old", unpatched), r.replica("old", unpatched)}
	load := r.startTraffic()
	load.until("v1 plain")

	var fresh []*testenv.Process
	for _, replica := range old {
		fresh = append(fresh, r.replica("new", patched, second))
		load.version.Store(2) // clients that are deployed too
		load.until("v2 extra")
		load.until("v1 extra")
		replica.Stop()
		load.until("v2 extra")
	}

	// A rollback keeps one new replica until the instances that need it are over.
	for range 2 {
		r.replica("old", unpatched)
		load.until("v2 extra")
		fresh[0].Stop()
		load.until("v1 extra")
	}
	load.stop()
	report, err := checked.CheckDeploy(r.Ctx, r.Conn, unpatched)
	require.NoError(t, err)
	assert.Equal(t, &orchestrator.DeployReport{}, report, "nothing is left unfinished")
	fresh[1].Stop()

	assert.Equal(t, "v1 plain 1", r.finish(testenv.Start(r.Env, shipment, 0)))
	r.assertNothingWasEverBlocked()
	assert.Zero(t, r.count(r.hub.Rejected, ">"))
	t.Log(load.total, "shipments:", load.kinds)
}
