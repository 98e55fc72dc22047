// Command dbos drives DBOS on the PostgreSQL server whose host:port is the store. Package driver has the usage.
package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/durajet/durajet/bench/internal/driver"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/load"
)

type message = load.Message

func step(code func(message) (message, error), m message) dbos.Step[message] {
	return func(context.Context) (message, error) { return code(m) }
}

func seq5(ctx dbos.Context, m message) (_ message, err error) {
	for i := 0; i < load.SeqSteps && err == nil; i++ {
		m, err = dbos.RunAsStep(ctx, step(load.Step, m), dbos.WithStepName("step"))
	}
	return m, err
}

func fan100(ctx dbos.Context, m message) (_ message, err error) {
	calls := make([]<-chan dbos.StepOutcome[message], load.FanWidth)
	for i := range calls {
		if calls[i], err = dbos.Go(ctx, step(load.Step, m), dbos.WithStepName("step")); err != nil {
			return m, err
		}
	}
	for _, call := range calls {
		outcome := <-call
		if outcome.Err != nil {
			return m, outcome.Err
		}
		m.N += outcome.Result.N
	}
	return m, nil
}

func retry3(ctx dbos.Context, m message) (message, error) {
	return dbos.RunAsStep(ctx, step(load.Flaky, m), dbos.WithStepName("flaky"),
		dbos.WithStepMaxRetries(load.MaxAttempts), dbos.WithStepBaseInterval(load.RetryDelay), dbos.WithStepBackoffFactor(1))
}

func timer(ctx dbos.Context, m message) (message, error) {
	load.Asleep(m.ID)
	if _, err := dbos.Sleep(ctx, time.Until(time.Unix(0, m.Due))); err != nil {
		return m, err
	}
	return dbos.RunAsStep(ctx, step(load.Stamp, m), dbos.WithStepName("stamp"))
}

func main() {
	driver.Main(func(ctx context.Context, address string) {
		app := rig.Must(dbos.NewContext(ctx, dbos.Config{
			AppName: "bench", Logger: slog.New(slog.DiscardHandler),
			DatabaseURL: "postgres://postgres@" + address + "/postgres?sslmode=disable&pool_max_conns=8",
		}))
		workflows := map[string]dbos.Workflow[message, message]{load.Seq5: seq5, load.Fan100: fan100, load.Retry3: retry3, load.Timer: timer}
		for _, workflow := range workflows {
			dbos.RegisterWorkflow(app, workflow)
		}
		rig.Check(dbos.Launch(app))
		engine := func(_ context.Context, name string, m message) (load.Wait, error) {
			handle, err := dbos.RunWorkflow(app, workflows[name], m, dbos.WithWorkflowID(m.ID))
			return func() (message, error) { return handle.GetResult() }, err
		}
		rig.Check(driver.Drive(ctx, engine, engine))
	})
}
