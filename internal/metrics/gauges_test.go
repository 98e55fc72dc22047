package metrics_test

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/metrics"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
)

// page reports the hubs as "durajet ui" does.
func (s scraped) page() {
	set, err := metrics.On(s.registry)
	require.NoError(s.T, err)
	s.T.Cleanup(set.Hubs(s.Connect()))
}

func TestBacklogsAreKnownWithNoWorkerAndNoOrchestrator(t *testing.T) {
	s := newScraped(t)
	s.worker(code()...).Stop()
	s.page()
	for range 20 {
		s.must(s.Conn.RequestWithContext(s.Ctx, "durajet.test.start.one-step", []byte(`"well"`)))
	}
	s.until(20, "hub_inbox_messages")
	s.until(0, "hub_orchestrators")
	assert.Positive(t, s.sum("hub_inbox_lag_seconds"))

	s.orchestrator(oneStep.Bind(step.Call)) // it shares the page's registry, and so would double a sum
	s.until(20, "hub_backlog_tasks", "step")
	s.until(0, "hub_inbox_messages")
	s.until(0, "hub_inbox_lag_seconds")
	s.until(0, "hub_workers", "step")
	assert.Positive(t, s.sum("hub_backlog_age_seconds", "step"))

	s.worker(code()...)
	s.until(20, "instances_ended_total")
	s.until(0, "hub_backlog_tasks", "step")
	s.until(0, "hub_backlog_age_seconds", "step")
	s.until(1, "hub_workers", "step")
}

func TestABacklogCountsTheTasksOfPacks(t *testing.T) {
	s := newScraped(t)
	s.orchestrator(code()...)
	h, err := hub.Open(s.Ctx, s.Conn, testenv.Hub, hub.Options{})
	require.NoError(t, err)
	write := func(activity string, packs ...int) {
		for _, size := range packs {
			header := nats.Header{}
			for range size {
				header.Add(attempt.OwnerHeader, "owner")
			}
			s.must(h.Tasks.Write(s.Ctx, &nats.Msg{Subject: h.Of(hub.Task, activity), Header: header}))
		}
	}
	write("step", 1, 7, 30)
	for range 40 {
		write("unbound", 10)
	}
	s.until(38, "hub_backlog_tasks", "step")
	s.until(400, "hub_backlog_tasks", "(other)")
}

func TestReplicasAddUpAndATakeoverFindsWhatIsBlocked(t *testing.T) {
	a := newScraped(t)
	b := a.apart()
	first := a.orchestrator(code()...)
	b.orchestrator(code()...)
	a.until(1, "partitions_held")
	b.until(1, "partitions_held")
	var id string
	for range 12 {
		id = testenv.Start(a.Env, durable.NewOrchestration[int, int]("unbound"), 0).ID
	}
	a.Until("each is counted once", func() bool { return a.pause() && a.sum("instances_blocked")+b.sum("instances_blocked") == 12 })
	first.Crash()
	b.until(2, "partitions_held")
	b.until(12, "instances_blocked")
	a.until(absent, "instances_blocked")
	b.must(b.Client.Terminate(b.Ctx, id, ""))
	b.until(11, "instances_blocked")
}

func TestBreakersAndHeldTasks(t *testing.T) {
	s := newScraped(t)
	bindings := []durable.Binding{
		oneStep.Bind(step.WithBreaker(durable.Breaker{}).WithKey(func(host string) string { return host }).Call),
		step.Bind(func(_ context.Context, host string) (string, error) { return host, nil }),
	}
	s.orchestrator(bindings...)
	s.worker(bindings...)
	for _, host := range []string{"a", "b"} {
		s.must(s.Client.OpenBreaker(s.Ctx, "step", host, ""))
		for range 3 {
			testenv.Start(s.Env, oneStep, host)
		}
	}
	s.until(2, "breakers", "step", "open")
	s.until(6, "tasks_held", "step")
	s.must(s.Client.CloseBreaker(s.Ctx, "step", "a"))
	s.until(3, "tasks_held", "step")
	s.until(1, "breakers", "step", "open")
	s.until(1, "breakers", "step", "closed")
	s.until(3, "operator_acts_total", "breaker")
}

func TestAnOutageLeavesNoStaleBacklog(t *testing.T) {
	s := newScraped(t)
	s.orchestrator(code()...)
	s.worker(code()...)
	s.until(2, "nats_connected")
	s.until(0, "hub_backlog_tasks")
	s.StopServer()
	s.until(0, "nats_connected")
	s.until(0, "hub_up")
	s.until(absent, "hub_backlog_tasks")
	s.StartServer()
	s.until(1, "hub_up")
	s.until(2, "partitions_held")
}
