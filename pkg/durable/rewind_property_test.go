package durable_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// chore is a random program: a step, or a way to run several chores.
type chore struct {
	Name  string
	How   string
	Wait  time.Duration // before it begins
	Parts []chore
}

var (
	choreStep = durable.NewActivity[string, string]("chore-step")
	chores    = durable.NewOrchestration[chore, string]("chores")
)

// randomChore makes no child where a sibling's failure would cancel it, since such a child starts anew.
func randomChore(random *rand.Rand, name string, mayBeChild bool) chore {
	ways := []string{"step", "retried", "local", "in turn", "collecting", "quoting", "all", "first error", "child"}
	switch {
	case len(name) > 3:
		ways = ways[:3]
	case len(name) == 1:
		ways = ways[3:]
	case !mayBeChild:
		ways = ways[:8]
	}
	c := chore{Name: name, How: ways[random.IntN(len(ways))], Wait: time.Duration(random.IntN(3)*random.IntN(3)) * time.Second}
	for i := 0; c.How != "step" && c.How != "retried" && c.How != "local" && i < 3; i++ {
		c.Parts = append(c.Parts, randomChore(random, name+strconv.Itoa(i), mayBeChild && c.How != "first error"))
	}
	return c
}

func (c chore) steps() (names string) {
	for _, part := range c.Parts {
		names += part.steps()
	}
	return cmp.Or(names, c.Name)
}

// abandonable lists the steps that can be under way when a sibling fails the instance.
func (c chore) abandonable() (names string) {
	for _, part := range c.Parts {
		if c.How == "first error" {
			names += part.steps()
		} else {
			names += part.abandonable()
		}
	}
	return names
}

func doChore(ctx *durable.Context, c chore) (done string, errs error) {
	if c.Wait > 0 {
		_ = ctx.Sleep(c.Wait)
	}
	var branches []*durable.Future[string]
	switch c.How {
	case "step":
		return choreStep.Call(ctx, c.Name)
	case "local":
		return choreStep.Local().Call(ctx, c.Name)
	case "retried":
		return choreStep.WithRetry(retry.Policy{FirstInterval: time.Second, MaxAttempts: 2}).Call(ctx, c.Name)
	case "child":
		return chores.Call(ctx, chore{How: "in turn", Parts: c.Parts})
	case "all", "first error":
		for _, part := range c.Parts {
			branches = append(branches, durable.Go(ctx, func(ctx *durable.Context) (string, error) { return doChore(ctx, part) }))
		}
	}
	for i, part := range c.Parts {
		var text string
		var err error
		if branches != nil {
			text, err = branches[i].Await(ctx)
		} else {
			text, err = doChore(ctx, part)
		}
		if done, errs = done+text, errors.Join(errs, err); err != nil && (c.How == "in turn" || c.How == "first error") {
			break
		}
	}
	if c.How == "quoting" && errs != nil {
		errs = errors.New(errs.Error())
	}
	return done, errs
}

func TestRandomProgramsRewindToTheirResultAndRepeatNoFinishedStep(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, broken := rand.New(rand.NewPCG(seed, 1)), true
			program, keys, finished := randomChore(random, "/", true), map[string]string{}, map[string]bool{}
			hub := durabletest.New(t, chores.Bind(doChore), choreStep.Bind(func(ctx context.Context, name string) (string, error) {
				key := activity.Info(ctx).IdempotencyKey
				if keys[name] = cmp.Or(keys[name], key); keys[name] != key {
					t.Errorf("%s has a new idempotency key", name)
				}
				if finished[name] && !strings.Contains(program.abandonable(), name) { // its result may have come too late
					t.Errorf("%s runs again", name)
				}
				if finished[name] = !broken || random.IntN(3) > 0; !finished[name] {
					return "", errors.New("out of order")
				}
				return name, nil
			}))
			run := durabletest.Start(hub, chores, program)

			for rewinds := 1; run.Wait().Phase == events.Failed; rewinds++ {
				require.True(t, broken || program.abandonable() != "", "one rewind is enough once every step works")
				require.Less(t, rewinds, 30, "each rewind mends something")
				broken = rewinds < 3
				require.NoError(t, run.Rewind())
			}

			require.Equal(t, program.steps(), run.Output())
		})
	}
}
