package durabletest_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/retry"
)

func TestCodeThatIsNotDeterministicFails(t *testing.T) {
	var global int
	count := func() string { global++; return strconv.Itoa(global) }
	for name, c := range map[string]struct {
		body code
		want []string
	}{
		"a counter in an input": {
			func(ctx *durable.Context) (string, error) { return echo.Call(ctx, count()) },
			[]string{"at position 2", `history has:    TaskScheduled "echo" with input "1"`, `asked for: TaskScheduled "echo" with input "2"`},
		},
		"a counter in a branch": {
			func(ctx *durable.Context) (string, error) {
				if count() == "1" {
					return echo.Call(ctx, "")
				}
				return "", ctx.Sleep(time.Second)
			},
			[]string{"at position 2", `history has:    TaskScheduled "echo"`, "asked for: TimerCreated", "determinism_test.go"},
		},
		"time.Now": {
			func(ctx *durable.Context) (string, error) { return "", ctx.SleepUntil(time.Now()) },
			[]string{"at position 2", "TimerCreated with time 20"},
		},
		"rand": {
			func(ctx *durable.Context) (string, error) { return fmt.Sprint(rand.Uint64()), ctx.Sleep(time.Hour) },
			[]string{"at position 4", "ExecutionCompleted with output"},
		},
		"map order": {
			func(ctx *durable.Context) (string, error) {
				for key := range map[string]bool{"a": true, "b": true, "c": true, "d": true} {
					echo.Start(ctx, key)
				}
				return "", nil
			},
			[]string{"at position 2", `TaskScheduled "echo" with input`},
		},
		"an error": {
			func(*durable.Context) (string, error) { return "", fmt.Errorf("try %s", count()) },
			[]string{`with error "try 1"`, `with error "try 2"`},
		},
		"a child's id": {
			func(ctx *durable.Context) (string, error) { return child.WithID(count()).Call(ctx, 0) },
			[]string{"with instance id 1", "with instance id 2"},
		},
		"an event's name": {
			func(ctx *durable.Context) (string, error) { return durable.NewEvent[string](count()).Wait(ctx) },
			[]string{`events ["1"]`, `events ["2"]`},
		},
		"the end of a long input": {
			func(ctx *durable.Context) (string, error) { return echo.Call(ctx, strings.Repeat("é", 5000)+count()) },
			[]string{"input …éé", `é1"`, `é2"`},
		},
		"late in a long history": {
			func(ctx *durable.Context) (string, error) {
				for range 120 {
					_, _ = echo.Call(ctx, "")
				}
				_, _ = echo.Call(ctx, count())
				return ping.Wait(ctx)
			},
			[]string{"at position 242"},
		},
	} {
		for _, hooks := range [][]durable.Binding{nil, {encrypted(t, 1)}} {
			global = 0

			failure := failureOfRun(c.body, hooks...)

			for _, want := range append(c.want, `instance "subject-1" of subject is not deterministic`) {
				assert.Contains(t, failure, want, name)
			}
		}
	}
}

func TestSideEffectsFakesAndHandlesRunOnce(t *testing.T) {
	var effects, fakes, handles, children int
	policy := retry.Policy{FirstInterval: time.Second, MaxAttempts: 2, Handle: func(error) bool { handles++; return true }}
	hub := durabletest.New(t, build(func(ctx *durable.Context) (string, error) {
		n := durable.SideEffect(ctx, func() int { effects++; return effects })
		_, _ = work.WithRetry(policy).Call(ctx, n)
		return child.Call(ctx, n)
	})...)
	durabletest.Fake(hub, work, func(context.Context, int) (string, error) {
		if fakes++; fakes == 1 {
			return "", errBusy
		}
		return "", nil
	})
	durabletest.FakeChild(hub, child, func(n int) (string, error) { children++; return strconv.Itoa(n), nil })

	assert.Equal(t, "1", durabletest.Start(hub, subject, 0).Output())
	assert.Equal(t, []int{1, 2, 1, 1}, []int{effects, fakes, handles, children})
}

func TestNewBuildMayChangeTheInputsThatAnOldOneRecorded(t *testing.T) {
	saying := func(text string) []durable.Binding {
		return build(func(ctx *durable.Context) (string, error) {
			first, _ := echo.Call(ctx, text)
			_, _ = ping.Wait(ctx)
			return echo.Call(ctx, first+" "+text)
		})
	}
	hub := durabletest.New(t, saying("old")...)
	run := durabletest.Start(hub, subject, 0)

	hub.Deploy(saying("new")...)
	durabletest.Raise(run, ping, "")

	assert.Equal(t, "old new", run.Output())
}
