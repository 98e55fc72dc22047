package durable_test

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

func TestEarlyEventsAreKeptInOrderWhateverTheirCase(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		_ = ctx.Sleep(time.Second)
		texts, err := durable.All(ctx, ping.Next(ctx), durable.NewEvent[string]("Ping").Next(ctx))
		return fmt.Sprint(texts), err
	})

	run.RaiseJSON("PING", `"a"`)
	run.RaiseJSON("ping", `"b"`)

	assert.Equal(t, map[string]int{"ping": 2}, run.Status().Unread)
	assert.Equal(t, "[a b]", run.Output())
}

func TestWaitsThatLostTakeNoEvent(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		for range 3 {
			_, _ = durable.First(ctx, ping.Next(ctx), ctx.After(time.Second))
		}
		cancelled := ping.Next(ctx)
		cancelled.Cancel()
		if _, err := cancelled.Await(ctx); !errors.Is(err, durable.ErrCancelled) {
			return "a cancelled wait went on", err
		}
		return ping.Wait(ctx)
	})
	hub.Advance(3 * time.Second)
	assert.Equal(t, []events.Wait{{Kind: events.WaitEvent, Name: "ping", Summary: "event ping"}}, run.Status().WaitingOn)

	run.RaiseJSON("ping", `"fourth"`)

	assert.Equal(t, "fourth", run.Output())
}

func TestBranchesThatWaitForOneNameGetAnEventEach(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		texts, err := durable.All(ctx, durable.Go(ctx, ping.Wait), durable.Go(ctx, ping.Wait))
		return fmt.Sprint(texts), err
	})

	run.RaiseJSON("ping", `"a"`)
	run.RaiseJSON("ping", `"b"`)

	assert.Equal(t, "[a b]", run.Output())
}

func TestWrongShapeFailsThatWaitAlone(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		_, bad := ping.Wait(ctx)
		text, err := ping.Wait(ctx)
		return fmt.Sprint(errors.Is(bad, durable.ErrBadPayload), " ", text), err
	})

	run.RaiseJSON("ping", `42`)
	run.RaiseJSON("ping", `"good"`)

	assert.Equal(t, "true good", run.Output())
}

func TestUnreadEventsPassThroughContinueAsNewAndShowAtTheEnd(t *testing.T) {
	hub := newHub(t, subject.Bind(func(ctx *durable.Context, runs int) (read string, _ error) {
		if runs < 2 {
			_ = ctx.Sleep(time.Second)
			return subject.ContinueAsNew(runs + 1)
		}
		for range 3 {
			won, _ := durable.First(ctx, ping.Next(ctx), pong.Next(ctx))
			text, _ := won.(*durable.Future[string]).Await(ctx)
			read += text
		}
		return read, nil
	}))
	run := durabletest.Start(hub, subject, 0)

	run.RaiseJSON("pong", `"a"`)
	run.RaiseJSON("ping", `"b"`)
	run.RaiseJSON("other", "")
	hub.Advance(time.Second)
	run.RaiseJSON("pong", `"c"`)
	run.RaiseJSON("ping", `"d"`)

	assert.Equal(t, "abc", run.Output())
	assert.Equal(t, map[string]int{"ping": 1, "other": 1}, run.Status().Unread)
	assert.Equal(t, epoch, run.Status().CreatedAt)
}

func TestRepeatedKeyIsDeliveredOnceAmongRecentEventsAcrossRuns(t *testing.T) {
	hub := newHub(t, subject.Bind(func(ctx *durable.Context, count int) (string, error) {
		_, _ = ping.Wait(ctx)
		return subject.ContinueAsNew(count + 1)
	}))
	run := durabletest.Start(hub, subject, 0)
	for key := range replay.RecentKeys {
		durabletest.RaiseOnce(run, strconv.Itoa(key), ping, "")
	}

	durabletest.RaiseOnce(run, "0", ping, "")
	assert.JSONEq(t, "1000", string(run.Status().Input))

	durabletest.RaiseOnce(run, "new", ping, "")
	durabletest.RaiseOnce(run, "0", ping, "")
	assert.JSONEq(t, "1002", string(run.Status().Input), "the oldest key is forgotten")
}
