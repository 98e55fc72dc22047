package client_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

var (
	account = durable.NewOrchestration[int, int]("account") // until finish; a note makes it continue as new
	balance = durable.NewQuery[string, int]("balance")      // its input is a way to misbehave
	deposit = durable.NewUpdate[int, int]("deposit")        // runs the job "book" first

	errNotPositive = durable.NewError("test.not-positive", "the amount must be positive")
)

func accountBinding(hung <-chan struct{}) durable.Binding {
	return account.Bind(func(ctx *durable.Context, sum int) (int, error) {
		expiry := ctx.After(time.Hour)
		defer expiry.Cancel()
		balance.Handle(ctx, func(misbehave string) (int, error) {
			switch misbehave {
			case "fail":
				return 0, errOutOfOrder
			case "panic":
				panic("in the handler")
			case "hang":
				<-hung
			case "call":
				job.Start(ctx, "from a query")
			case "cancel":
				expiry.Cancel()
			}
			return sum, nil
		})
		deposit.Handle(ctx, checkDeposit, func(ctx *durable.Context, amount int) (int, error) {
			if _, err := job.Call(ctx, "book"); err != nil {
				return 0, err
			}
			sum += amount
			return sum, nil
		})
		renew, crash := note.Next(ctx), add.Next(ctx)
		switch won, err := durable.First(ctx, renew, crash, finish.Next(ctx), expiry); won {
		case crash:
			panic("in the code")
		case renew:
			if err := ctx.AwaitUpdates(); err != nil {
				return 0, err
			}
			return account.ContinueAsNew(sum)
		default:
			return sum, err
		}
	})
}

func checkDeposit(amount int) error {
	if amount == 13 {
		panic("in the check")
	} else if amount <= 0 {
		return errNotPositive
	}
	return nil
}

func newBank(t *testing.T) (w *workshop, id string) {
	t.Helper()
	w = newWorkshop(t, accountBinding(t.Context().Done()))
	return w, testenv.Start(w.Env, account, 100).ID
}

func (w *workshop) balanceOf(id string) int {
	w.T.Helper()
	sum, err := client.Query(w.Ctx, w.Client, id, balance, "")
	require.NoError(w.T, err)
	return sum
}

func (w *workshop) deposit(id string, amount int, options ...client.RaiseOption) int {
	w.T.Helper()
	sum, err := client.Update(w.Ctx, w.Client, id, deposit, amount, options...)
	require.NoError(w.T, err)
	return sum
}

// depositHeld begins a deposit, and returns once it is being applied. answer lets it go on and waits for it.
func (w *workshop) depositHeld(id string, amount int) (answer func() (int, error)) {
	release, before := w.hold("book"), len(w.attemptsOf("book"))
	var group errgroup.Group
	var sum int
	group.Go(func() (err error) {
		sum, err = client.Update(w.Ctx, w.Client, id, deposit, amount)
		return err
	})
	w.Until("the deposit is being applied", func() bool { return len(w.attemptsOf("book")) > before })
	return func() (int, error) {
		release()
		err := group.Wait()
		return sum, err
	}
}

func TestAQueryWritesNothingWhateverStateItsInstanceIsIn(t *testing.T) {
	w, running := newBank(t)
	ids := map[events.Phase]string{events.Running: running}
	for phase, order := range map[events.Phase]string{
		events.Completed: "raise.%.finish", events.Blocked: "raise.%.add", events.Suspended: "suspend.%",
		events.Terminated: "terminate.%", events.Cancelled: "cancel.%",
	} {
		ids[phase] = begin(w, account)
		w.deposit(ids[phase], 100)
		publish(w.Env, strings.Replace(order, "%", ids[phase], 1), "")
		w.untilPhase(ids[phase], phase)
	}
	h, err := hub.Open(w.Ctx, w.Conn, testenv.Hub, hub.Options{})
	require.NoError(t, err)
	heads := func() map[string]uint64 {
		last := map[string]uint64{}
		for phase, id := range ids {
			last[id], err = history.StoreOf(h).LastSeq(w.Ctx, id)
			require.NoError(t, err)
			if phase == events.Blocked { // each new owner stores an empty turn there, asked or not
				last[id] = uint64(len(w.History(id)))
			}
		}
		return last
	}
	w.Until("the ends have stored their marks", func() bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(ids)), func(id string) bool {
			run, err := history.Load(w.Ctx, h, id)
			require.NoError(t, err)
			return run.Owes
		})
	})
	before := heads()

	for range 2 { // from memory, and then from the history
		for phase, id := range ids {
			assert.Equal(t, 100, w.balanceOf(id), phase)
		}
		assert.Equal(t, before, heads())
		w.takeOver()
	}
	assert.Equal(t, 100, finished(w.Env, account, running))
}

func TestAnInstanceThatNeverStaysInMemoryAnswersQueriesAndUpdates(t *testing.T) {
	w, id := newBank(t)
	w.config.CacheBytes = 1
	w.takeOver()

	for i := 1; i <= 3; i++ {
		assert.Equal(t, 100+i, w.deposit(id, 1))
		assert.Equal(t, 100+i, w.balanceOf(id))
	}
}

func TestAQueryHandlerThatMisbehavesCostsOnlyItsCallerAnError(t *testing.T) {
	w, id := newBank(t)
	w.config.TurnTimeout = time.Second
	w.takeOver()

	for _, c := range []struct{ how, cause string }{
		{"hang", "without waiting"}, {"fail", "out of order"}, {"panic", "in the handler"},
		{"call", "used the orchestration's context"}, {"cancel", "used the orchestration's context"},
	} {
		_, err := client.Query(w.Ctx, w.Client, id, balance, c.how)
		require.ErrorContains(t, err, c.cause)
		assert.Equal(t, c.how == "fail", errors.Is(err, errOutOfOrder))
		assert.Equal(t, 100, w.balanceOf(id))
	}

	w.fireTimer(id, w.recorded(id, events.TimerCreated)[0])
	assert.Equal(t, events.Completed, statusOf(w.Env, id).Phase, "the timer still counts")
	assert.Empty(t, w.runs())
}

func TestAQueryThatCannotBeAnsweredSaysWhy(t *testing.T) {
	w, id := newBank(t)
	_, err := w.Client.QueryJSON(w.Ctx, id, "unheard-of", nil)
	require.ErrorIs(t, err, durable.ErrNoHandler)
	_, err = w.Client.QueryJSON(w.Ctx, id, "balance", []byte("1"))
	require.ErrorIs(t, err, durable.ErrBadPayload)
	_, err = client.Query(w.Ctx, w.Client, id, balance, strings.Repeat("x", events.MaxInline))
	require.ErrorContains(t, err, "the limit is 896 KiB")
	_, err = client.Query(w.Ctx, w.Client, "nobody", balance, "")
	require.ErrorIs(t, err, client.ErrNotFound)

	w.orchestrator.Stop()
	_, err = client.Query(w.Ctx, w.Client, id, balance, "")
	require.ErrorIs(t, err, client.ErrNoOrchestrator)

	w.Orchestrator(w.config, account.Bind(func(ctx *durable.Context, _ int) (int, error) { return add.Wait(ctx) }))
	_, err = client.Query(w.Ctx, w.Client, id, balance, "")
	require.ErrorContains(t, err, "diverged")
	assert.Equal(t, events.Running, statusOf(w.Env, id).Phase)
}

func TestARefusedUpdateLeavesNoEventAndIsNotTriedAgainByTheNextOwner(t *testing.T) {
	w, id := newBank(t)
	before := w.History(id)

	for input, want := range map[string]error{"-1": errNotPositive, "13": durable.ErrPanicked, `"ten"`: durable.ErrBadPayload} {
		_, err := w.Client.UpdateJSON(w.Ctx, id, "deposit", []byte(input))
		require.ErrorIs(t, err, client.ErrRejected)
		require.ErrorIs(t, err, want)
	}
	_, err := w.Client.UpdateJSON(w.Ctx, id, "unheard-of", nil)
	require.ErrorIs(t, err, durable.ErrNoHandler)
	assert.Equal(t, before, w.History(id))

	w.order(w.Client.Suspend, id)
	_, err = client.Update(w.Ctx, w.Client, id, deposit, 1)
	require.ErrorContains(t, err, "Suspended")
	w.order(w.Client.Resume, id)
	w.takeOver()
	assert.Equal(t, 105, w.deposit(id, 5))
}

func TestAnUpdateWithAKeyIsAppliedOnceAndAnsweredEachTime(t *testing.T) {
	w, id := newBank(t)
	var group errgroup.Group
	var total atomic.Int64
	for range 10 {
		group.Go(func() error {
			sum, err := client.Update(w.Ctx, w.Client, id, deposit, 5, client.WithKey("k"))
			total.Add(int64(sum))
			return err
		})
	}
	require.NoError(t, group.Wait())
	assert.EqualValues(t, 10*105, total.Load())
	assert.Equal(t, 106, w.deposit(id, 1))

	assert.Equal(t, 106, finished(w.Env, account, id))
	assert.Equal(t, 105, w.deposit(id, 5, client.WithKey("k")), "also after the end")
	_, err := client.Update(w.Ctx, w.Client, id, deposit, 1)
	require.ErrorIs(t, err, client.ErrFinished)
}

func TestAnUpdateIsAnsweredThroughATakeoverAndBeforeAContinueAsNew(t *testing.T) {
	w, id := newBank(t)
	w.deposit(id, 1, client.WithKey("k"))
	answer := w.depositHeld(id, 5)
	w.takeOver()
	raise(w.Env, id, note, "")

	sum, err := answer()

	require.NoError(t, err)
	assert.Equal(t, 106, sum)
	_, err = client.Update(w.Ctx, w.Client, id, deposit, 1, client.WithKey("k"))
	require.ErrorIs(t, err, durable.ErrUnanswered, "its answer went with the old run's history")
	assert.Equal(t, 108, w.deposit(id, 2))
}

func TestAnUpdateThatFailsOrOutlastsItsRunGivesItsCallerTheError(t *testing.T) {
	w, id := newBank(t)
	w.breakOnly("book")
	_, err := client.Update(w.Ctx, w.Client, id, deposit, 1)
	require.ErrorIs(t, err, errOutOfOrder)
	require.NotErrorIs(t, err, client.ErrRejected)

	answer := w.depositHeld(id, 5)
	assert.Equal(t, 100, finished(w.Env, account, id))
	_, err = answer()
	require.ErrorIs(t, err, durable.ErrUnanswered)
}

func TestABareUpdateIsAppliedOrKeptWithItsCause(t *testing.T) {
	w, id := newBank(t)

	for _, amount := range []string{"5", "5", "-1"} {
		publish(w.Env, "update."+id+".deposit", amount, "Durajet-Key", "key"+amount)
	}

	assert.Contains(t, untilRejected(w.Env, 1)[0].Reason, "must be positive")
	assert.Equal(t, 105, w.deposit(id, 5, client.WithKey("key5")))
	assert.Len(t, w.attemptsOf("book"), 1)
}

func TestUntilLetsUpdatesTakeTurnsAndEndsWithACancel(t *testing.T) {
	w := newWorkshop(t, account.Bind(func(ctx *durable.Context, sum int) (int, error) {
		busy := false
		deposit.Handle(ctx, nil, func(ctx *durable.Context, amount int) (int, error) {
			if err := ctx.Until(func() bool { return !busy }); err != nil {
				return 0, err
			}
			before := sum
			busy = true
			_, err := job.Call(ctx, "book")
			busy, sum = false, before+amount
			return sum, err
		})
		err := ctx.Until(func() bool { return sum == 10 })
		return sum, err
	}))
	full, cancelled := begin(w, account), begin(w, account)
	var group errgroup.Group
	for range 10 {
		group.Go(func() error {
			_, err := client.Update(w.Ctx, w.Client, full, deposit, 1)
			return err
		})
	}

	require.NoError(t, group.Wait())
	assert.Equal(t, 10, resultOf(w.Env, account, full))
	w.order(w.Client.Cancel, cancelled)
	w.ends(cancelled, events.Cancelled)
}
