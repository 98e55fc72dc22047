package index_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

var (
	work    = durable.NewActivity[string, string]("work")
	absent  = durable.NewActivity[string, string]("absent")
	job     = durable.NewOrchestration[string, string]("job")
	proceed = durable.NewEvent[string]("proceed")

	bindings = []durable.Binding{
		work.Bind(func(_ context.Context, text string) (string, error) { return text, nil }),
		job.Bind(func(ctx *durable.Context, plan string) (string, error) {
			switch {
			case strings.HasPrefix(plan, "fail"):
				return "", errors.New(plan)
			case plan == "stall":
				return absent.Call(ctx, plan)
			case plan == "child":
				return job.WithID("kid").Call(ctx, "fail")
			case plan == "again":
				_, _ = proceed.Wait(ctx)
				return job.ContinueAsNew("stall")
			case plan == "panic":
				panic("no luck")
			default:
				return plan, ctx.Sleep(time.Millisecond)
			}
		}),
	}
)

// withAndWithoutIndex runs a test against a hosted index, and against the scan that stands in for one.
func withAndWithoutIndex(t *testing.T, test func(t *testing.T, e *testenv.Env)) {
	t.Parallel()
	for _, indexed := range []bool{true, false} {
		t.Run(fmt.Sprint("indexed=", indexed), func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			if indexed {
				host(e)
			}
			test(t, e)
			assert.Equal(t, indexed, overview(e).Indexed)
		})
	}
}

func TestAStartIsListedAtOnce(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, e *testenv.Env) {
		var want []string
		startAndList := func() {
			want = slices.Insert(want, 0, testenv.Start(e, job, "").ID)
			require.ElementsMatch(t, want, ids(pages(e, client.Filter{Limit: 4})))
		}
		for range 6 {
			startAndList()
		}
		assert.Equal(t, want, ids(pages(e, client.Filter{Status: events.Pending})))
		assert.Equal(t, len(want), overview(e).Counts[events.Pending])

		misshapen, err := e.Client.StartJSON(e.Ctx, job.Name(), []byte("42"))
		require.NoError(t, err)
		e.Orchestrator(orchestrator.Config{}, bindings...)
		_, err = misshapen.Result(e.Ctx)
		require.ErrorIs(t, err, client.ErrRejected)
		e.Until("the backlog has been read", func() bool { return overview(e).Counts[events.Pending] == 0 })
		for range 6 {
			startAndList()
		}
	})
}

func TestTheOverviewSumsUpAHub(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, e *testenv.Env) {
		first := e.Orchestrator(orchestrator.Config{}, bindings...)
		e.Worker(worker.Config{}, bindings...)
		for _, plan := range []string{"", "", "fail: order 17 is late", "fail: no stock", "panic", `fail: order 4f2a-9 is late`} {
			_, _ = testenv.Call(e, job, plan, client.WithID(fmt.Sprint("job-", overview(e).Total)))
		}
		testenv.Start(e, job, "stall")
		e.Until("the task is queued", func() bool { return len(overview(e).Activities) == 2 })

		o := overview(e)
		assert.Equal(t, map[events.Phase]int{
			events.Pending: 0, events.Running: 1, events.Suspended: 0, events.Blocked: 1,
			events.Completed: 2, events.Failed: 3, events.Cancelled: 0, events.Terminated: 0,
		}, o.Counts)
		assert.Equal(t, map[string]int{"job": 7}, o.Names)
		assert.Equal(t, []int{7, 5, 3}, []int{sum(o.Starts.Series), sum(o.Ends.Series), sum(o.Fails.Series)})
		assert.Equal(t, []client.Activity{{Name: "absent", Queued: 1}, {Name: "work", Workers: 1, Served: true}}, o.Activities)
		require.Len(t, o.Workers, 1)
		assert.Equal(t, []string{"work"}, o.Workers[0].Activities)
		require.Len(t, o.Orchestrators, 1)
		assert.Equal(t, client.Orchestrator{ID: o.Orchestrators[0].ID, Partitions: hub.DefaultPartitions, Router: true}, o.Orchestrators[0])
		require.Len(t, o.Failures, 3)
		assert.Equal(t, client.FailureGroup{
			Name: "job", Phase: events.Failed, Count: 2, Error: "fail: order 4f2a-9 is late", Latest: "job-5", LastAt: o.Failures[0].LastAt,
		}, o.Failures[0])
		assert.Contains(t, o.Failures[1].Error, "no luck")
		assert.Equal(t, 2, o.Timers.Fired)
		assert.Less(t, o.Timers.MaxMs, float64(testenv.Patience.Milliseconds()))

		first.Crash()
		e.Until("the orchestrator is missed", func() bool { return len(overview(e).Orchestrators) == 0 })
	})
}

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

func forgeAll(e *testenv.Env, count int, forge func(ctx context.Context, h *hub.Hub, f *forged, i int) error) {
	h := openHub(e)
	require.NoError(e.T, load.Each(e.Ctx, count, 2000, func(ctx context.Context, i int) error {
		return forge(ctx, h, &forged{Summary: client.Summary{ID: fmt.Sprint("id-", i), Name: "job", Phase: events.Running, CreatedAt: time.Now()}}, i)
	}))
}

func TestAPageMayBeLargerThanAMessage(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, e *testenv.Env) {
		tags := map[string]string{}
		for i := range 32 {
			tags[fmt.Sprint("tag", i)] = strings.Repeat("x", 256)
		}
		forgeAll(e, 200, func(ctx context.Context, h *hub.Hub, f *forged, _ int) error {
			f.Tags = tags
			return f.begin(ctx, h)
		})
		page, err := e.Client.Page(e.Ctx, client.Filter{Limit: 199})
		require.NoError(t, err)
		assert.Len(t, slices.Compact(ids(page.Instances)), 199)
		assert.Equal(t, tags, page.Instances[198].Tags)
		assert.NotEmpty(t, page.Next)
	})
}

// The scan has two shortcuts: the newest turns alone for a first page, and two turns of each instance for long histories.
func TestTheShortcutsOfAScanChangeNothing(t *testing.T) {
	t.Parallel()
	for _, size := range []struct{ instances, turns int }{{1500, 1}, {20, 30}} {
		e := testenv.New(t)
		forgeAll(e, size.instances, func(ctx context.Context, h *hub.Hub, f *forged, i int) error {
			if f.Tags = map[string]string{"digit": fmt.Sprint(i % 10)}; i%7 == 0 {
				f.CreatedAt = f.CreatedAt.Add(-time.Hour) // it has continued as new
			}
			err := f.begin(ctx, h)
			for turn := 0; turn < size.turns && err == nil; turn++ {
				err = f.advance(ctx, h)
			}
			return err
		})
		forgeAll(e, 1, func(ctx context.Context, h *hub.Hub, f *forged, _ int) (err error) {
			for i := 0; i < size.instances/20 && err == nil; i++ {
				err = (&forged{Summary: client.Summary{ID: fmt.Sprint("new-", i), Name: "job", Phase: events.Running, CreatedAt: time.Now()}}).begin(ctx, h)
			}
			return err
		})
		testenv.Start(e, job, "", client.WithID("id-1")) // it will be refused
		firstPages := func() (all []*client.Page) {
			for _, filter := range []client.Filter{{Limit: 3}, {Limit: 2, Tags: map[string]string{"digit": "3"}}, {Limit: 2, IDPrefix: "id-1"}} {
				page, err := e.Client.Page(e.Ctx, filter)
				require.NoError(t, err)
				require.Len(t, page.Instances, filter.Limit)
				all = append(all, page)
			}
			return all
		}
		scanned := firstPages()
		host(e)
		assert.Equal(t, firstPages(), scanned)
	}
}

func TestAFinishedInstanceGoesWithItsFirstTurn(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, e *testenv.Env) {
		h := openHub(e)
		old := &forged{Summary: client.Summary{ID: "old", Name: "job", Phase: events.Running, CreatedAt: time.Now()}}
		young := &forged{Summary: client.Summary{ID: "young", Name: "job", Phase: events.Completed, CreatedAt: time.Now()}}
		require.NoError(t, errors.Join(old.begin(e.Ctx, h), young.begin(e.Ctx, h)))
		old.Phase = events.Completed
		require.NoError(t, old.advance(e.Ctx, h))
		require.Len(t, pages(e, client.Filter{}), 2)

		require.NoError(t, h.History.Purge(e.Ctx, jetstream.WithPurgeSequence(young.head.Seq)))
		assert.Equal(t, []string{"young"}, ids(pages(e, client.Filter{})))
	})
}

func TestAHubThatIsMadeAgainStartsEmpty(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	host(e)
	begin := func(ctx context.Context, h *hub.Hub, f *forged, _ int) error { return f.begin(ctx, h) }
	forgeAll(e, 2, begin)
	require.Len(t, pages(e, client.Filter{}), 2)

	require.NoError(t, hub.Delete(e.Ctx, e.Conn, testenv.Hub))
	forgeAll(e, 3, func(ctx context.Context, h *hub.Hub, f *forged, i int) error {
		f.ID = fmt.Sprint("other-", i)
		return f.begin(ctx, h)
	})
	e.Until("the new hub is indexed", func() bool { return overview(e).Indexed })
	assert.ElementsMatch(t, []string{"other-0", "other-1", "other-2"}, ids(pages(e, client.Filter{})))
}

func TestABadFilterIsRefused(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	for cause, filter := range map[string]client.Filter{
		`status "Done" is not one of`: {Status: "Done"},
		"must not be negative":        {Limit: -1},
		"not the cursor of a page":    {After: "page 2"},
		"tag":                         {Tags: map[string]string{"a=b": "c"}},
	} {
		_, err := e.Client.Page(e.Ctx, filter)
		assert.ErrorContains(t, err, cause)
	}
}
