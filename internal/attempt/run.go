package attempt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"runtime/debug"
	"time"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/spawn"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// run runs the activity. With no result, the disposition says why there is none.
func (a *attempt) run(begun bool) (result *mail.Result, _ Disposition) {
	// An attempt that began in time and lost its worker goes on, so that a dead worker is no failure.
	if !begun && !a.Task.StartBy.IsZero() && time.Now().After(a.Task.StartBy) {
		return a.failed(durable.ErrTooLate), Acknowledge
	}
	if a.isCancelled() {
		return a.failed(durable.ErrCancelled), Acknowledge
	}
	input, err := a.input()
	if errors.Is(err, hub.ErrBadParcel) {
		return a.failed(retry.Permanent(errors.Join(durable.ErrBadPayload, err))), Acknowledge
	} else if err != nil {
		return nil, GiveBack
	}
	if _, err := events.Open(a.registry.Codec(), input); err != nil { // a process with the key takes it, and no attempt is spent
		a.log.Error("a task is put back", "activity", a.Task.Name, "instance", a.Task.Instance, "error", err)
		return nil, PutOff
	}
	switch a.confirmGrant() {
	case Closed:
		return nil, Acknowledge
	case Cancelled:
		return a.failed(durable.ErrCancelled), Acknowledge
	case Unavailable:
		return nil, GiveBack
	case Granted, Taken:
	}
	a.progress.attempt = a
	defer a.progress.over.Store(true)
	ctx := activity.WithProgress(activity.WithInfo(a.ctx, activity.AttemptOf(a.Task)), &a.progress)
	ctx, ended := a.observe(ctx)
	defer func() { ended(result) }()
	var timedOut <-chan time.Time
	if limit := time.Duration(a.Task.Timeout); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, durable.ErrAttemptTimeout)
		defer cancel()
		timedOut = time.After(limit)
	}
	// The code has a goroutine of its own, because it may ignore its context or lock its thread.
	results := make(chan *mail.Result, 1)
	a.started = true
	go a.call(ctx, input, results)

	select {
	case result = <-results:
	case <-timedOut:
		<-ctx.Done()
		return a.failed(TimeoutError(a.Task)), Acknowledge
	case <-a.closed:
		return nil, Acknowledge
	case <-a.life.Done():
		select {
		case result = <-results:
		case <-time.After(stopGrace):
			return nil, GiveBack
		}
	}
	switch {
	case result.Failure != nil && a.life.Err() != nil:
		return nil, GiveBack // stopping a worker spends no attempt
	case result.Failure != nil && errors.Is(context.Cause(ctx), durable.ErrAttemptTimeout):
		return a.failed(TimeoutError(a.Task)), Acknowledge
	default:
		return result, Acknowledge
	}
}

func (a *attempt) input() (json.RawMessage, error) {
	if a.Parcel == "" {
		return a.Task.Input, nil
	}
	return a.hub.Parcels.ReadParcel(a.life, a.Parcel)
}

// TimeoutError is the failure of a task that ran past its attempt timeout.
func TimeoutError(task *events.Event) error {
	return fmt.Errorf("%w after %v: %w", durable.ErrAttemptTimeout, task.Timeout, context.DeadlineExceeded)
}

// arguments matches the values that a stack shows for a call, among which can be numbers from a payload.
var arguments = regexp.MustCompile(`(?m)\([^()\n]+\)$`)

// PanicFailure is the failure of an activity that did not return. Call it where value was recovered.
func PanicFailure(value any) *events.Failure {
	if value == nil {
		value = "the activity called runtime.Goexit"
	}
	return events.NewFailure(fmt.Errorf("%w: %v", durable.ErrPanicked, value)).WithStack(arguments.ReplaceAll(debug.Stack(), []byte("(...)")))
}

func (a *attempt) call(ctx context.Context, input json.RawMessage, results chan<- *mail.Result) {
	spawn.GrowStack()
	var result *mail.Result
	began := time.Now()
	defer func() {
		if value := recover(); result == nil {
			result = &mail.Result{Instance: a.Task.Instance, Task: a.id, Failure: PanicFailure(value)}
			a.log.Error("activity panicked", "activity", a.Task.Name, "instance", a.Task.Instance, "stack", result.Failure.Stack)
		}
		if a.log.Enabled(ctx, slog.LevelDebug) {
			a.log.Debug("activity ran", "activity", a.Task.Name, "instance", a.Task.Instance,
				"attempt", activity.Info(ctx).Number, "failed", result.Failure != nil)
		}
		if a.Pace != nil {
			a.Pace.note(time.Since(began))
			result.Activity, result.Pack = a.Task.Name, a.Pace.Pack()
		}
		results <- result
		a.freeSlot()
	}()
	output, err := a.registry.Activity(a.Task.Name)(ctx, input)
	if err != nil {
		result = a.failed(err)
		return
	}
	result = &mail.Result{Instance: a.Task.Instance, Task: a.id, Output: output}
}

func (a *attempt) failed(err error) *mail.Result {
	return &mail.Result{Instance: a.Task.Instance, Task: a.id, Failure: events.NewFailure(err)}
}
