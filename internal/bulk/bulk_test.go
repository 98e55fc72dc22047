package bulk_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

var (
	waiter = durable.NewOrchestration[int, int]("waiter")
	parent = durable.NewOrchestration[int, int]("parent")
	never  = durable.NewEvent[int]("never")

	terminate = bulk.Order((*client.Client).Terminate, "", events.Pending, events.Running)
)

type rig struct{ *testenv.Env }

func serve(t *testing.T, more ...durable.Binding) rig {
	t.Parallel()
	return rig{testenv.Serve(t, append(more, waiter.Bind(func(ctx *durable.Context, _ int) (int, error) { return never.Wait(ctx) }))...)}
}

func (r rig) start(name, id string, options ...client.StartOption) {
	_, err := r.Client.StartJSON(r.Ctx, name, nil, append(options, client.WithID(id))...)
	assert.NoError(r.T, err)
}

func (r rig) replace(id string) {
	_, err := r.Client.Terminate(r.Ctx, id, "")
	assert.NoError(r.T, err)
	r.start("waiter", id, client.WithReuse())
}

func (r rig) pick(action bulk.Action) *bulk.Plan {
	plan, err := bulk.Pick(r.Ctx, r.Client, client.Filter{}, action)
	require.NoError(r.T, err)
	return plan
}

func (r rig) count(phase events.Phase) int {
	page, err := r.Client.Page(r.Ctx, client.Filter{Status: phase, Limit: 1000})
	require.NoError(r.T, err)
	return len(page.Instances)
}

func TestTheSuccessorOfAPendingInstanceIsLeftAlone(t *testing.T) {
	r := serve(t)
	r.start("waiter", "a", client.WithStartAt(time.Now().Add(time.Hour)))
	plan := r.pick(terminate)
	r.replace("a")
	assert.Equal(t, 1, plan.Run(r.Ctx, r.Client, func() {}).Changed)
	assert.Equal(t, 1, r.count(events.Running))
}

func TestASuccessorThatComesAtTheLastMomentIsLeftAlone(t *testing.T) {
	r := serve(t)
	r.start("waiter", "a")
	late := terminate
	late.Do = func(ctx context.Context, c *client.Client, s *events.Status) (client.Receipt, error) {
		r.replace("a")
		return terminate.Do(ctx, c, s)
	}
	assert.Equal(t, 1, r.pick(late).Run(r.Ctx, r.Client, func() {}).Changed)
	assert.Equal(t, 1, r.count(events.Running))
}

func TestTerminatingFamiliesRunsNoCodeOfAParent(t *testing.T) {
	r := serve(t, parent.Bind(waiter.Call))
	const families = 80
	for n := range families {
		r.start("parent", fmt.Sprint(n))
	}
	r.Until("the children run", func() bool { return r.count(events.Running) == 2*families })
	assert.Zero(t, r.pick(terminate).Run(r.Ctx, r.Client, func() {}).Failed)
	assert.Equal(t, 2*families, r.count(events.Terminated))
}

func TestAChildIsRewoundThroughItsParent(t *testing.T) {
	var mended atomic.Bool
	step, child := durable.NewActivity[int, int]("step"), durable.NewOrchestration[int, int]("child")
	r := serve(t, parent.Bind(child.Call), child.Bind(step.Call), step.Bind(func(context.Context, int) (int, error) {
		if !mended.Load() {
			return 0, errors.New("broken")
		}
		return 1, nil
	}))
	r.start("parent", "a")
	r.Until("both have failed", func() bool { return r.count(events.Failed) == 2 })
	mended.Store(true)
	rewind := bulk.Order((*client.Client).Rewind, "", events.Failed)
	rewind.ThroughParents = true
	assert.Equal(t, 1, r.pick(rewind).Run(r.Ctx, r.Client, func() {}).Matched)
	r.Until("both have completed", func() bool { return r.count(events.Completed) == 2 })
}

func TestTheReportOfAnInterruptedRunIsTrue(t *testing.T) {
	r := serve(t)
	const all = 100
	for n := range all {
		r.start("waiter", fmt.Sprint(n))
	}
	ctx, interrupt := context.WithCancel(r.Ctx)
	defer interrupt()
	report := r.pick(terminate).Run(ctx, r.Client, interrupt)
	assert.Positive(t, report.Untouched)
	assert.Equal(t, report.Untouched, r.count(events.Running))
	assert.Equal(t, all-report.Untouched, report.Done)
}
