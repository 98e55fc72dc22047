package durable_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// wander is a random program that follows from its seed. It writes all that it sees to trace.
func wander(ctx *durable.Context, seed uint64, depth int, trace *strings.Builder) (string, error) {
	dice := rand.New(rand.NewPCG(seed, 0))
	policy := retry.Policy{FirstInterval: time.Second, MaxAttempts: 3, Jitter: 0.5, Timeout: 4 * time.Second, AttemptTimeout: 3 * time.Second}
	var open []*durable.Future[string]
	for range 8 {
		switch op := dice.IntN(9); {
		case op == 0:
			open = append(open, flaky.WithRetry(policy).Start(ctx, dice.IntN(4)))
		case op == 1:
			open = append(open, ping.Next(ctx))
		case op == 2:
			open = append(open, child.WithRetry(policy).Start(ctx, dice.IntN(6)))
		case op == 3 && depth > 0:
			seed := dice.Uint64()
			open = append(open, durable.Go(ctx, func(ctx *durable.Context) (string, error) { return wander(ctx, seed, depth-1, trace) }))
		case op == 4 && len(open) > 0:
			open[dice.IntN(len(open))].Cancel()
		case op == 5:
			fmt.Fprintln(trace, ctx.Now(), ctx.NewID(), ctx.Rand().Int())
		case len(open) > 0:
			future, deadline := open[0], ctx.After(time.Duration(dice.IntN(4))*time.Second)
			open = open[1:]
			if won, _ := durable.First(ctx, future, deadline); won == future {
				text, err := future.Await(ctx)
				fmt.Fprintln(trace, text, err, errors.Is(err, errBusy))
			}
			deadline.Cancel()
		}
	}
	return "wandered", nil
}

// The hub compares each turn with a cold replay, and the output holds everything that the code saw.
func TestRandomProgramsEndAndReplayAlikeWhateverBefallsThem(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			bindings := build(
				func(ctx *durable.Context) (string, error) {
					var trace strings.Builder
					_, err := wander(ctx, seed, 2, &trace)
					return trace.String(), err
				},
				child.Bind(func(ctx *durable.Context, n int) (string, error) {
					return "child", ctx.Sleep(time.Duration(n) * time.Second)
				}))
			hub := newHub(t, bindings...)
			run := durabletest.Start(hub, subject, 0)

			dice := rand.New(rand.NewPCG(seed, 1))
			for step := 0; step < 12 && !run.Status().Phase.Final(); step++ {
				switch dice.IntN(12) {
				case 0, 1, 2, 3:
					run.RaiseJSON("ping", strconv.Quote("ping"+strconv.Itoa(step)))
				case 4:
					run.Evict()
				case 5:
					hub.Deploy(bindings[:1]...) // a build without the subject
					run.RaiseJSON("pong", "")
					hub.Jump(time.Second)
					hub.Deploy(bindings...)
				case 6:
					if dice.IntN(4) == 0 {
						run.Cancel()
					}
				default:
					hub.Advance(time.Duration(dice.IntN(1500)) * time.Millisecond)
				}
			}

			output := run.Output()
			assert.Zero(t, hub.Timers())
			for step := range 12 {
				assert.LessOrEqual(t, strings.Count(output, "ping"+strconv.Itoa(step)+" "), 1, "an event was received twice")
			}
			history := run.History()
			for i, e := range history[1:] {
				require.False(t, e.Time.Before(history[i].Time), "the clock ran backwards")
				if e.Type == events.TimerFired {
					require.False(t, e.Time.Before(history[e.Ref-1].FireAt), "a timer fired early")
				}
			}
		})
	}
}
