package timers_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/timers"
)

type rig struct {
	*testenv.Env
	store  *timers.Store
	bucket *hub.Bucket
}

func newRig(t *testing.T) rig {
	t.Helper()
	t.Parallel()
	env := testenv.New(t)
	h, err := hub.Open(env.Ctx, env.Conn, testenv.Hub, hub.Options{})
	require.NoError(t, err)
	store, err := timers.Open(env.Ctx, h.JS, h.TimerBucket())
	require.NoError(t, err)
	bucket, err := hub.OpenBucket(env.Ctx, h.JS, h.TimerBucket())
	require.NoError(t, err)
	return rig{env, store, bucket}
}

// owner is a running scheduler.
type owner struct {
	*timers.Scheduler
	rig
	fired chan timers.Due
	ended chan error
	stop  func()
}

func (r rig) take() *owner {
	s, err := r.store.Take(r.Ctx, 0)
	require.NoError(r.T, err)
	ctx, cancel := context.WithCancel(r.Ctx)
	o := &owner{Scheduler: s, rig: r, fired: make(chan timers.Due, 1<<16), ended: make(chan error, 1)}
	var running sync.WaitGroup
	running.Go(func() {
		o.ended <- s.Run(ctx, func(_ context.Context, due []timers.Due) error {
			for _, timer := range due {
				if time.Now().Before(timer.FireAt) {
					r.T.Errorf("timer %s fired early", timer.ID)
				}
				timer.Taken()
				o.fired <- timer
			}
			return nil
		})
	})
	o.stop = func() { cancel(); running.Wait() }
	r.T.Cleanup(o.stop)
	return o
}

func (o *owner) next() timers.Due {
	select {
	case due := <-o.fired:
		return due
	case <-o.Ctx.Done():
		require.FailNow(o.T, "no timer fired")
		return timers.Due{}
	}
}

func (r rig) records() (count int) {
	require.NoError(r.T, r.bucket.Scan(r.Ctx, r.bucket.Subject("*.*.*.*"), 1, func(*stream.Msg) error { count++; return nil }))
	return count
}

func in(id string, d time.Duration) timers.Timer {
	return timers.Timer{ID: id, Instance: "i", FireAt: time.Now().Add(d)}
}

func TestTimersFireOnceInOrderAndLeaveNothingBehind(t *testing.T) {
	o := newRig(t).take()
	soon, far := in("cleared.soon", 2*time.Second), in("cleared.far", 44*24*time.Hour)
	// The last is beyond the loaded slots, so only a redelivered wake-up can bring it.
	set := []timers.Timer{in("last", 9*time.Second), in("second", 500*time.Millisecond), in("past", -time.Hour), soon, far}
	require.NoError(t, o.Set(o.Ctx, set...))
	require.NoError(t, o.Set(o.Ctx, set...))
	require.NoError(t, o.Clear(o.Ctx, soon, far))
	for _, want := range []string{"past", "second", "last"} {
		due := o.next()
		require.Equal(t, want, due.ID)
		due.Done()
	}
	o.Until("the bucket is empty", func() bool { return o.records() == 0 })
	require.Empty(t, o.fired)
}

func TestANewOwnerFiresWhatTheOldOneDidNotFinish(t *testing.T) {
	r := newRig(t)
	old := r.take()
	require.NoError(t, old.Set(r.Ctx, in("fired", 0), in("pending", 2*time.Second)))
	require.Equal(t, "fired", old.next().ID)
	old.stop()

	next := r.take()
	require.Equal(t, "fired", next.next().ID)
	require.Equal(t, "pending", next.next().ID)
}

func TestAReplacedOwnerCannotSetTimers(t *testing.T) {
	r := newRig(t)
	old := r.take()
	r.take()
	require.ErrorIs(t, old.Set(r.Ctx, in("lost", time.Second)), timers.ErrNotOwner)
	require.Zero(t, r.records())
	require.ErrorIs(t, <-old.ended, timers.ErrNotOwner)
}

func TestAnOwnerCatchesUpOnAMonthOfDowntime(t *testing.T) {
	r := newRig(t)
	slot := func(ago time.Duration) int64 { return time.Now().Add(-ago).Unix() / 4 }
	due := slot(10 * 24 * time.Hour)
	_, err := r.bucket.Write(r.Ctx,
		r.bucket.Put("0.cursor", []byte(strconv.FormatInt(slot(30*24*time.Hour), 10))),
		r.bucket.Put("0."+strconv.FormatInt(due/256, 10)+"."+strconv.FormatInt(due%256, 10)+".old",
			[]byte(`{"id":"old","instance":"i","fireAt":"`+time.Unix(due*4, 0).UTC().Format(time.RFC3339)+`"}`)))
	require.NoError(t, err)
	require.Equal(t, "old", r.take().next().ID)
}

func TestMoreTimersThanFitInMemoryAllFire(t *testing.T) {
	const count = 25_000
	r := newRig(t)
	old := r.take()
	old.stop()
	set := make([]timers.Timer, count)
	for i := range set {
		set[i] = in(strconv.Itoa(i), 0)
	}
	require.NoError(t, old.Set(r.Ctx, set...))

	o, seen := r.take(), map[string]bool{}
	for range count {
		due := o.next()
		require.False(t, seen[due.ID])
		seen[due.ID] = true
		due.Done()
	}
}
