package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nuid"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

var (
	errand = durable.NewOrchestration[job, outcome]("errand")
	// Slow work has an activity of its own, so that the brief one goes on travelling in packs.
	briefStep = durable.NewActivity[stepInput, string]("brief")
	slowStep  = durable.NewActivity[stepInput, string]("slow")
	number    = durable.NewEvent[int]("number")
)

// job is what one instance does. Each ends with a step.
type job struct {
	Events   int           `json:"events,omitzero"`   // wait for this many events
	Sleep    time.Duration `json:"sleep,omitzero"`    // sleep
	Twice    bool          `json:"twice,omitzero"`    // take one more step first
	Continue bool          `json:"continue,omitzero"` // continue as new after that
	Child    bool          `json:"child,omitzero"`    // leave the last step to a child
	Local    bool          `json:"local,omitzero"`    // take the steps in the orchestrator
	Backoff  time.Duration `json:"backoff,omitzero"`  // the first attempt of a step fails, and the next waits this long
	Work     time.Duration `json:"work,omitzero"`     // how long a step takes

	SoFar outcome `json:"soFar,omitzero"` // from the run before
}

// outcome is what an instance's code saw.
type outcome struct {
	Numbers []int    `json:"numbers,omitempty"`
	Tokens  []string `json:"tokens,omitempty"`
}

type stepInput struct {
	FailFirst bool          `json:"failFirst,omitzero"`
	Work      time.Duration `json:"work,omitzero"`
}

func randomJob(random *rand.Rand) job {
	// Half of the waits are brief enough to be kept in memory only.
	wait := time.Duration(50+random.IntN(400)) * time.Millisecond
	if random.IntN(2) == 0 {
		wait *= 12
	}
	switch percent := random.IntN(100); {
	case percent < 10:
		return job{Events: 2}
	case percent < 20:
		return job{Sleep: wait}
	case percent < 25:
		return job{Backoff: wait}
	case percent < 35:
		return job{Twice: true}
	case percent < 40:
		return job{Twice: true, Local: true}
	case percent < 43:
		return job{Twice: true, Continue: true, Events: 2}
	case percent < 46:
		return job{Child: true}
	case percent < 50:
		return job{Work: wait}
	default:
		return job{}
	}
}

func childOf(id string) string { return id + "-child" }

func runErrand(ctx *durable.Context, j job) (outcome, error) {
	seen, step := j.SoFar, briefStep
	if j.Work > 0 {
		step = slowStep
	}
	if j.Local {
		step = step.Local()
	}
	if j.Backoff > 0 {
		step = step.WithRetry(retry.Policy{FirstInterval: j.Backoff, MaxAttempts: 2})
	}
	takeStep := func() error {
		token, err := step.Call(ctx, stepInput{FailFirst: j.Backoff > 0, Work: j.Work})
		seen.Tokens = append(seen.Tokens, token)
		return err
	}

	if j.Twice {
		if err := takeStep(); err != nil {
			return seen, err
		}
	}
	if j.Continue {
		return errand.ContinueAsNew(job{Events: j.Events, SoFar: seen})
	}
	for range j.Events {
		n, err := number.Wait(ctx)
		if err != nil {
			return seen, err
		}
		seen.Numbers = append(seen.Numbers, n)
	}
	if j.Sleep > 0 {
		if err := ctx.Sleep(j.Sleep); err != nil {
			return seen, err
		}
	}
	if j.Child {
		return errand.WithID(childOf(ctx.InstanceID())).Call(ctx, job{SoFar: seen})
	}
	err := takeStep()
	return seen, err
}

func bindings(book *ledger) []durable.Binding {
	step := func(ctx context.Context, in stepInput) (string, error) {
		info, token := activity.Info(ctx), nuid.Next()
		err := book.write(entry{Instance: info.Instance, Key: info.IdempotencyKey, Attempt: info.Number, Token: token, Began: time.Now()})
		if err != nil {
			return "", err
		}
		if in.FailFirst && info.Number == 1 {
			return "", errors.New("the first attempt fails")
		}
		if in.Work > 0 {
			select {
			case <-time.After(in.Work):
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}
		return token, nil
	}
	return []durable.Binding{errand.Bind(runErrand), briefStep.Bind(step), slowStep.Bind(step)}
}
