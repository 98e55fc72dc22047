// Command goworkflows drives go-workflows on the Redis server whose host:port is the store. Package driver
// has the usage.
package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/cschleiden/go-workflows/backend"
	"github.com/cschleiden/go-workflows/backend/redis"
	"github.com/cschleiden/go-workflows/client"
	"github.com/cschleiden/go-workflows/worker"
	"github.com/cschleiden/go-workflows/workflow"
	goredis "github.com/redis/go-redis/v9"

	"github.com/durajet/durajet/bench/internal/driver"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/load"
)

type message = load.Message

func step(_ context.Context, m message) (message, error)  { return load.Step(m) }
func flaky(_ context.Context, m message) (message, error) { return load.Flaky(m) }
func stamp(_ context.Context, m message) (message, error) { return load.Stamp(m) }

func call(ctx workflow.Context, activity any, m message) workflow.Future[message] {
	retries := workflow.RetryOptions{MaxAttempts: load.MaxAttempts, FirstRetryInterval: load.RetryDelay, BackoffCoefficient: 1}
	return workflow.ExecuteActivity[message](ctx, workflow.ActivityOptions{RetryOptions: retries}, activity, m)
}

func seq5(ctx workflow.Context, m message) (_ message, err error) {
	for i := 0; i < load.SeqSteps && err == nil; i++ {
		m, err = call(ctx, step, m).Get(ctx)
	}
	return m, err
}

func fan100(ctx workflow.Context, m message) (message, error) {
	calls := make([]workflow.Future[message], load.FanWidth)
	for i := range calls {
		calls[i] = call(ctx, step, m)
	}
	for _, future := range calls {
		result, err := future.Get(ctx)
		if err != nil {
			return m, err
		}
		m.N += result.N
	}
	return m, nil
}

func retry3(ctx workflow.Context, m message) (message, error) { return call(ctx, flaky, m).Get(ctx) }

func timer(ctx workflow.Context, m message) (message, error) {
	load.Asleep(m.ID)
	if err := workflow.Sleep(ctx, max(0, time.Unix(0, m.Due).Sub(workflow.Now(ctx)))); err != nil {
		return m, err
	}
	return call(ctx, stamp, m).Get(ctx)
}

// tuned polls far more eagerly than the defaults do, and keeps every workflow of a run in memory.
func tuned() *worker.Options {
	options := worker.DefaultOptions
	options.WorkflowPollers, options.WorkflowPollingInterval = 16, 2*time.Millisecond
	options.ActivityPollers, options.ActivityPollingInterval = 16, 2*time.Millisecond
	options.WorkflowExecutorCacheSize, options.WorkflowExecutorCacheTTL = 10_000, 2*time.Minute
	return &options
}

func main() {
	driver.Main(func(ctx context.Context, address string) {
		pool := goredis.NewUniversalClient(&goredis.UniversalOptions{
			Addrs: []string{address}, PoolSize: 128, ReadTimeout: 30 * time.Second, WriteTimeout: 30 * time.Second,
		})
		store := rig.Must(redis.NewRedisBackend(pool, redis.WithBlockTimeout(10*time.Millisecond),
			redis.WithBackendOptions(backend.WithLogger(slog.New(slog.DiscardHandler)))))
		w, c := worker.New(store, tuned()), client.New(store)
		workflows := map[string]any{load.Seq5: seq5, load.Fan100: fan100, load.Retry3: retry3, load.Timer: timer}
		for _, code := range workflows {
			rig.Check(w.RegisterWorkflow(code))
		}
		for _, code := range []any{step, flaky, stamp} {
			rig.Check(w.RegisterActivity(code))
		}
		rig.Check(w.Start(ctx))
		engine := func(ctx context.Context, name string, m message) (load.Wait, error) {
			instance, err := c.CreateWorkflowInstance(ctx, client.WorkflowInstanceOptions{InstanceID: m.ID}, workflows[name], m)
			return func() (message, error) { return client.GetWorkflowResult[message](ctx, c, instance, 2*time.Minute) }, err
		}
		rig.Check(driver.Drive(ctx, engine, engine))
	})
}
