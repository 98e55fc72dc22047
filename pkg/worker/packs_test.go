package worker_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

func TestWhenAWorkerDiesWithAPackOnlyItsUnfinishedTasksRunAgain(t *testing.T) {
	const width, rounds, slow = 50, 6, 5*50 + 20
	t.Parallel()
	brief := durable.NewActivity[int, int]("brief")
	waves := durable.NewOrchestration[int, int]("waves")
	var mu sync.Mutex
	runs := map[int]int{}
	bindings := []durable.Binding{
		brief.Bind(func(ctx context.Context, n int) (int, error) {
			mu.Lock()
			runs[n]++
			hangs := n == slow && runs[n] == 1
			mu.Unlock()
			if hangs {
				<-ctx.Done()
			}
			return 1, ctx.Err()
		}),
		waves.Bind(func(ctx *durable.Context, _ int) (done int, _ error) {
			for round := range rounds {
				calls := make([]*durable.Future[int], width)
				for i := range calls {
					calls[i] = brief.Start(ctx, round*width+i)
				}
				results, err := durable.All(ctx, calls...)
				if done += len(results); err != nil {
					return 0, err
				}
			}
			return done, nil
		}),
	}
	env := testenv.New(t)
	var packs atomic.Int32
	_, err := env.Conn.Subscribe("durajet.test.task.brief", func(msg *nats.Msg) {
		if attempt.IsPack(msg.Data) {
			packs.Add(1)
		}
	})
	require.NoError(t, err)
	env.Orchestrator(orchestrator.Config{}, bindings...)
	first := env.Worker(worker.Config{Concurrency: 16}, bindings...)
	run := testenv.Start(env, waves, 0)
	env.UntilRecorded(run.ID, events.TaskCompleted, width*rounds-1)
	first.Crash()
	env.Worker(worker.Config{}, bindings...)

	done, err := run.Result(env.Ctx)
	require.NoError(t, err)
	require.Equal(t, width*rounds, done)
	require.Positive(t, packs.Load())
	mu.Lock()
	defer mu.Unlock()
	for n, count := range runs {
		require.Equal(t, map[bool]int{false: 1, true: 2}[n == slow], count, "task %d", n)
	}
}

func TestPackedTasksThatFindNoSlotMoveToAnotherWorker(t *testing.T) {
	const slots = 8
	t.Parallel()
	step := durable.NewActivity[bool, int]("step")
	wave := durable.NewOrchestration[bool, int]("wave")
	var running atomic.Int32
	all := make(chan struct{})
	bindings := []durable.Binding{
		step.Bind(func(ctx context.Context, slow bool) (int, error) {
			if slow && running.Add(1) == 2*slots {
				close(all)
			}
			if slow {
				select {
				case <-all:
				case <-ctx.Done():
				}
			}
			return 0, ctx.Err()
		}),
		wave.Bind(func(ctx *durable.Context, slow bool) (int, error) {
			calls := make([]*durable.Future[int], 2*slots)
			for i := range calls {
				calls[i] = step.Start(ctx, slow)
			}
			_, err := durable.All(ctx, calls...)
			return 0, err
		}),
	}
	env := testenv.New(t)
	env.Orchestrator(orchestrator.Config{}, bindings...)
	env.Worker(worker.Config{Concurrency: slots}, bindings...)
	for range 10 { // brief, so the worker asks for packs
		_, err := testenv.Call(env, wave, false)
		require.NoError(t, err)
	}
	run := testenv.Start(env, wave, true)
	env.Until("the first worker is full", func() bool { return running.Load() == slots })
	for range slots {
		env.Worker(worker.Config{Concurrency: 1}, bindings...)
	}
	_, err := run.Result(env.Ctx)
	require.NoError(t, err, "the wave ends only when all its tasks run at once")
	require.EqualValues(t, 2*slots, running.Load())
}

func TestAnOpenPullKeepsNoSlotFromTasksThatHaveCome(t *testing.T) {
	const slots = 4
	t.Parallel()
	wave, g := durable.NewOrchestration[int, []string]("wave"), newGate()
	env := orchestrated(t, wave.Bind(func(ctx *durable.Context, count int) ([]string, error) {
		calls := make([]*durable.Future[string], count)
		for i := range calls {
			calls[i] = step.Start(ctx, "")
		}
		return durable.All(ctx, calls...)
	}))
	run, h := testenv.Start(env, wave, slots), openHub(env)
	var tasks []*nats.Msg
	env.Until("the tasks are queued", func() bool {
		tasks = nil
		require.NoError(t, h.Tasks.Scan(env.Ctx, h.Of(hub.Task, ">"), 1, func(msg *stream.Msg) error {
			tasks = append(tasks, &nats.Msg{Subject: msg.Subject, Header: msg.Header, Data: msg.Data})
			return nil
		}))
		return len(tasks) == slots
	})
	var packer attempt.Packer
	packer.Hear(tasks[0].Subject, slots)
	require.NoError(t, h.Tasks.Purge(env.Ctx))
	pack, err := h.Tasks.Write(env.Ctx, packer.Join(tasks)...)
	require.NoError(t, err)

	// The pack is older than the worker, so its tasks are claimed first, and meanwhile the next pull takes the slots.
	env.Worker(worker.Config{Concurrency: slots}, step.Bind(g.pass))
	for range slots {
		receive(env, "a task runs", g.entered)
	}
	last, err := h.Tasks.LastSeq(env.Ctx, h.Of(hub.Task, ">"))
	require.NoError(t, err)
	require.Equal(t, pack, last, "a task was put back")
	close(g.open)
	require.Len(t, resultOf(env, run), slots)
}
