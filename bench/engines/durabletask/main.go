// Command durabletask drives durabletask-go on the SQLite file that is the store. Package driver has the usage.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/dapr/durabletask-go/api"
	"github.com/dapr/durabletask-go/backend"
	"github.com/dapr/durabletask-go/backend/sqlite"
	"github.com/dapr/durabletask-go/task"

	"github.com/durajet/durajet/bench/internal/driver"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/load"
)

type message = load.Message

func seq5(ctx *task.WorkflowContext, m message) (_ message, err error) {
	for i := 0; i < load.SeqSteps && err == nil; i++ {
		err = ctx.CallActivity("step", task.WithActivityInput(m)).Await(&m)
	}
	return m, err
}

func fan100(ctx *task.WorkflowContext, m message) (message, error) {
	calls := make([]task.Task, load.FanWidth)
	for i := range calls {
		calls[i] = ctx.CallActivity("step", task.WithActivityInput(m))
	}
	for _, call := range calls {
		var result message
		if err := call.Await(&result); err != nil {
			return m, err
		}
		m.N += result.N
	}
	return m, nil
}

func retry3(ctx *task.WorkflowContext, m message) (output message, err error) {
	policy := &task.RetryPolicy{MaxAttempts: load.MaxAttempts, InitialRetryInterval: load.RetryDelay, BackoffCoefficient: 1}
	err = ctx.CallActivity("flaky", task.WithActivityInput(m), task.WithActivityRetryPolicy(policy)).Await(&output)
	return output, err
}

func timer(ctx *task.WorkflowContext, m message) (output message, err error) {
	load.Asleep(m.ID)
	if err = ctx.CreateTimer(time.Unix(0, m.Due).Sub(ctx.CurrentTimeUtc)).Await(nil); err == nil {
		err = ctx.CallActivity("stamp", task.WithActivityInput(m)).Await(&output)
	}
	return output, err
}

func registry() *task.TaskRegistry {
	r := task.NewTaskRegistry()
	for name, code := range map[string]func(*task.WorkflowContext, message) (message, error){
		load.Seq5: seq5, load.Fan100: fan100, load.Retry3: retry3, load.Timer: timer,
	} {
		rig.Check(r.AddWorkflowN(name, func(ctx *task.WorkflowContext) (any, error) {
			var m message
			if err := ctx.GetInput(&m); err != nil {
				return nil, err
			}
			return code(ctx, m)
		}))
	}
	for name, code := range map[string]func(message) (message, error){"step": load.Step, "flaky": load.Flaky, "stamp": load.Stamp} {
		rig.Check(r.AddActivityN(name, func(ctx task.ActivityContext) (any, error) {
			var m message
			if err := ctx.GetInput(&m); err != nil {
				return nil, err
			}
			return code(m)
		}))
	}
	return r
}

// quiet drops everything below warnings.
type quiet struct{ backend.Logger }

func (quiet) Debug(...any)          {}
func (quiet) Debugf(string, ...any) {}
func (quiet) Info(...any)           {}
func (quiet) Infof(string, ...any)  {}

func main() {
	driver.Main(func(ctx context.Context, file string) {
		log, executor := quiet{backend.DefaultLogger()}, task.NewTaskExecutor(registry())
		store := sqlite.NewSqliteBackend(sqlite.NewSqliteOptions(file+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"), log)
		workflows := backend.NewWorkflowWorker(backend.WorkflowWorkerOptions{Backend: store, Executor: executor, Logger: log})
		rig.Check(backend.NewTaskHubWorker(store, workflows, backend.NewActivityTaskWorker(store, executor, log), log).Start(ctx))
		c := backend.NewTaskHubClient(store)
		engine := func(ctx context.Context, name string, m message) (load.Wait, error) {
			id, err := c.ScheduleNewWorkflow(ctx, name, api.WithInstanceID(api.InstanceID(m.ID)), api.WithInput(m))
			return func() (output message, _ error) {
				end, err := c.WaitForWorkflowCompletion(ctx, id)
				if err != nil {
					return output, err
				}
				if failure := end.GetFailureDetails(); failure != nil {
					return output, errors.New(failure.GetErrorMessage())
				}
				err = json.Unmarshal([]byte(end.GetOutput().GetValue()), &output)
				return output, err
			}, err
		}
		rig.Check(driver.Drive(ctx, engine, engine))
	})
}
