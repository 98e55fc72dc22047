package index_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

// expectListed waits until an instance has a phase, and checks that its summary then says what its status does.
func expectListed(e *testenv.Env, id string, phase events.Phase) client.Summary {
	e.T.Helper()
	var status *events.Status
	e.Until(id+" is "+string(phase), func() bool {
		status, _ = e.Client.Status(e.Ctx, id)
		return status != nil && status.Phase == phase
	})
	listed := pages(e, client.Filter{IDPrefix: id, Status: phase, Tags: status.Tags})
	require.Len(e.T, listed, 1)
	want := client.Summary{
		ID: id, Name: status.Name, Phase: phase, Tags: status.Tags, Parent: status.Parent, CreatedAt: status.CreatedAt, UpdatedAt: listed[0].UpdatedAt,
	}
	if status.Error != nil {
		want.Error = status.Error.Message
	}
	assert.Equal(e.T, want, listed[0])
	return listed[0]
}

func TestASummaryFollowsItsInstanceThroughLife(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, e *testenv.Env) {
		must := func(_ client.Receipt, err error) { require.NoError(t, err) }
		tags := map[string]string{"team": "a"}
		testenv.Start(e, job, "again", client.WithID("eternal"), client.WithTags(tags))
		assert.Equal(t, tags, expectListed(e, "eternal", events.Pending).Tags)
		e.Orchestrator(orchestrator.Config{}, bindings...)
		before := expectListed(e, "eternal", events.Running)
		must(client.Raise(e.Ctx, e.Client, "eternal", proceed, ""))
		e.UntilRecorded("eternal", events.TaskScheduled, 1)
		after := expectListed(e, "eternal", events.Running)
		assert.Equal(t, []any{before.CreatedAt, tags}, []any{after.CreatedAt, after.Tags})
		assert.True(t, after.UpdatedAt.After(before.UpdatedAt))

		testenv.Start(e, job, "panic", client.WithID("stuck"))
		must(e.Client.Suspend(e.Ctx, "stuck", ""))
		expectListed(e, "stuck", events.Suspended)
		must(e.Client.Resume(e.Ctx, "stuck", ""))
		assert.Contains(t, expectListed(e, "stuck", events.Blocked).Error, "no luck")
		must(e.Client.Terminate(e.Ctx, "stuck", "enough"))
		expectListed(e, "stuck", events.Terminated)

		testenv.Start(e, job, "", client.WithID("later"), client.WithStartAt(time.Now().Add(time.Hour)))
		expectListed(e, "later", events.Pending)

		testenv.Start(e, job, "child", client.WithID("parent"), client.WithTags(tags))
		assert.Equal(t, "parent", expectListed(e, "kid", events.Failed).Parent)
		expectListed(e, "parent", events.Failed)
		testenv.Start(e, job, "", client.WithID("parent"), client.WithReuse())
		assert.Empty(t, expectListed(e, "parent", events.Completed).Tags)
	})
}

func TestARewoundInstanceLosesItsError(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, e *testenv.Env) {
		var mended atomic.Bool
		e.Orchestrator(orchestrator.Config{}, bindings...)
		e.Worker(worker.Config{}, absent.Bind(func(ctx context.Context, _ string) (string, error) {
			if mended.Load() {
				<-ctx.Done()
			}
			return "", errors.New("no stock")
		}))
		testenv.Start(e, job, "stall", client.WithID("id"))
		assert.Contains(t, expectListed(e, "id", events.Failed).Error, "no stock")
		mended.Store(true)
		_, err := e.Client.Rewind(e.Ctx, "id", "")
		require.NoError(t, err)
		assert.Empty(t, expectListed(e, "id", events.Running).Error)
	})
}

func TestAPurgedInstanceIsGoneAtOnce(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, e *testenv.Env) {
		process := e.Orchestrator(orchestrator.Config{}, bindings...)
		_, err := testenv.Call(e, job, "fail", client.WithID("id"))
		require.Error(t, err)
		expectListed(e, "id", events.Failed)
		_, err = e.Client.Purge(e.Ctx, "id")
		require.NoError(t, err)
		process.Crash() // so its start is likely to stay above the cursor

		assert.Empty(t, pages(e, client.Filter{}))
		_, err = e.Client.Status(e.Ctx, "id")
		require.ErrorIs(t, err, client.ErrNotFound)
		testenv.Start(e, job, "", client.WithID("id"))
		expectListed(e, "id", events.Pending)
	})
}

func TestRetentionTakesInstancesOffTheList(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, e *testenv.Env) {
		e.Orchestrator(orchestrator.Config{Retention: time.Second}, bindings...)
		for _, instance := range [][2]string{{"in front", ""}, {"stays", "stall"}, {"behind", "fail"}} {
			testenv.Start(e, job, instance[1], client.WithID(instance[0]))
		}
		e.Until("only the running one is left", func() bool { return slices.Equal([]string{"stays"}, ids(pages(e, client.Filter{}))) })
	})
}
