package durabletest_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
)

func callWork(ctx *durable.Context) (string, error)  { return work.Call(ctx, 7) }
func callChild(ctx *durable.Context) (string, error) { return child.WithID("kid").Call(ctx, 7) }

func TestRunThatCannotCompleteSaysWhy(t *testing.T) {
	for want, got := range map[string]string{
		"can never finish, since no timer is left:\n  it waits for event ping: call Raise":    failureOfRun(ping.Wait),
		"attempt 1:\n    it waits for event ping":                                             failureOfRun(callChild, bind(child, ping.Wait)),
		"calls activity work, which has no code: give New its Bind, or use Fake or Hold":      failureOfRun(callWork),
		`orchestration "child" is unknown to this build; give New its Bind, or use FakeChild`: failureOfRun(callChild),
		"is blocked: the code panicked: boom\ngoroutine":                                      failureOfRun(func(*durable.Context) (string, error) { panic("boom") }),
		"is Failed: busy": failureOfRun(func(*durable.Context) (string, error) { return "", errBusy }),
		"a condition that nothing makes true": failureOfRun(func(ctx *durable.Context) (string, error) {
			return "", ctx.Until(func() bool { return false })
		}),
	} {
		assert.Contains(t, got, want)
	}
}

func TestMisuseOfARunSaysWhatToDo(t *testing.T) {
	type run = durabletest.Run[string]
	for want, misuse := range map[string]func(*durabletest.Hub, run){
		"activity work, attempt 1, which is held: call Complete or Fail": func(_ *durabletest.Hub, r run) { r.Wait() },
		"it is suspended: call Resume":                                   func(_ *durabletest.Hub, r run) { r.Suspend(); r.Wait() },
		"has finished: Terminated":                                       func(_ *durabletest.Hub, r run) { r.Terminate(""); r.Cancel() },
		"activity echo has not been called":                              func(h *durabletest.Hub, _ run) { durabletest.LastCall(h, echo) },
		`there is no instance "other"`:                                   func(h *durabletest.Hub, _ run) { h.Instance("other") },
		"the instance id exists":                                         func(h *durabletest.Hub, r run) { durabletest.Start(h, subject, 0, durabletest.WithID(r.ID)) },
		"has had its outcome": func(h *durabletest.Hub, _ run) {
			durabletest.LastCall(h, work).Complete("")
			durabletest.LastCall(h, work).Fail(errBusy)
		},
	} {
		assert.Contains(t, failureOf(func(t durabletest.T) {
			hub := durabletest.New(t, build(callWork)...)
			durabletest.Hold(hub, work)
			misuse(hub, durabletest.Start(hub, subject, 0))
		}), want)
	}
}

func TestEternalInstanceFailsAWaitForItsEnd(t *testing.T) {
	for name, body := range map[string]code{
		"sleeping": func(ctx *durable.Context) (string, error) { _ = ctx.Sleep(time.Hour); return subject.ContinueAsNew(0) },
		"busy":     func(*durable.Context) (string, error) { return subject.ContinueAsNew(0) },
		"looping": func(ctx *durable.Context) (string, error) {
			for {
				_, _ = echo.Call(ctx, "")
			}
		},
	} {
		assert.Contains(t, failureOf(func(t durabletest.T) {
			durabletest.Start(durabletest.Config{MaxTurns: 300}.New(t, build(body)...), subject, 0).Wait()
		}), "is still going after 300 turns", name)
	}
}

func TestCodeThatHangsFailsTheTest(t *testing.T) {
	var over atomic.Bool
	defer over.Store(true)
	assert.Contains(t, failureOf(func(t durabletest.T) {
		hub := durabletest.Config{TurnTimeout: 50 * time.Millisecond}.New(t, build(func(*durable.Context) (string, error) {
			for !over.Load() {
				time.Sleep(time.Millisecond)
			}
			return "", nil
		})...)
		durabletest.Start(hub, subject, 0).Wait()
	}), "is blocked: the code ran for 50ms without waiting")

	assert.Contains(t, failureOf(func(t durabletest.T) {
		hub := durabletest.Config{ActivityTimeout: time.Millisecond}.New(t, build(callWork)...)
		durabletest.Fake(hub, work, func(ctx context.Context, _ int) (string, error) { <-ctx.Done(); return "", nil })
		durabletest.Start(hub, subject, 0)
	}), "slow or hangs, use Hold")
}
