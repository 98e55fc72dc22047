package client_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

func codecOf(t *testing.T, keys ...byte) durable.Codec {
	t.Helper()
	var all [][]byte
	for _, key := range keys {
		all = append(all, bytes.Repeat([]byte{key}, aesgcm.KeySize))
	}
	codec, err := aesgcm.New(all...)
	require.NoError(t, err)
	return codec
}

func (w *workshop) useClient(options ...client.Option) {
	var err error
	w.Client, err = client.New(w.Ctx, w.Conn, testenv.Hub, options...)
	require.NoError(w.T, err)
}

// Whatever a stream, a bucket or an object store holds was published, so a tap on every subject sees it all.
func TestWithACodecNoPayloadReachesNATSInTheClear(t *testing.T) {
	const secret = "top-secret-"
	peek, tell := durable.NewQuery[string, string]("peek"), durable.NewUpdate[string, string]("tell")
	save := durable.NewActivity[string, string]("save")
	w := newWorkshop(t, durable.UseCodec(codecOf(t, 1)),
		save.Bind(func(ctx context.Context, text string) (string, error) { return text, activity.SaveProgress(ctx, text) }),
		plan.Bind(func(ctx *durable.Context, text string) (string, error) {
			if text == secret {
				return plan.ContinueAsNew(text + "again")
			}
			peek.Handle(ctx, func(asked string) (string, error) { return asked + text, nil })
			tell.Handle(ctx, nil, func(_ *durable.Context, told string) (string, error) { return told, nil })
			_ = durable.SetStatus(ctx, durable.SideEffect(ctx, func() string { return text }))
			_, failed := job.WithRetry(threeTries).Call(ctx, text)
			_, _ = save.Call(ctx, text)
			_, _ = echo.Call(ctx, text+strings.Repeat("x", events.MaxInline))
			_, _ = job.Local().Call(ctx, secret+"local")
			note.Send(ctx, ctx.InstanceID(), secret+"sent")
			first, _ := note.Wait(ctx)
			second, _ := note.Wait(ctx)
			_, _ = finish.Wait(ctx)
			return first + second, failed
		}))
	w.useClient(client.WithCodec(codecOf(t, 1)))
	tap, err := w.Conn.SubscribeSync(">")
	require.NoError(t, err)
	w.breakOnly(secret + "again")
	release := w.hold(secret + "again")
	id := testenv.Start(w.Env, plan, secret, client.WithEvent(note, secret+"raised")).ID
	w.untilBegun(secret + "again")
	w.takeOver() // the retries are then made by code that has replayed the call
	release()

	answer, err := client.Query(w.Ctx, w.Client, id, peek, secret)
	require.NoError(t, err)
	assert.Equal(t, secret+secret+"again", answer)
	answer, err = client.Update(w.Ctx, w.Client, id, tell, secret)
	require.NoError(t, err)
	assert.Equal(t, secret, answer)
	raise(w.Env, id, finish, struct{}{})
	w.mendAndRewind(id)

	assert.Equal(t, secret+"raised"+secret+"sent", resultOf(w.Env, plan, id))
	assert.Equal(t, secret+"again", customStatusOf[string](w, id))
	assert.Equal(t, map[string]int{secret + "again": 4, secret + "local": 1}, w.runs())
	require.NoError(t, w.Conn.Publish("end", nil))
	sealed := 0
	for msg := new(nats.Msg); msg.Subject != "end"; {
		msg, err = tap.NextMsgWithContext(w.Ctx)
		require.NoError(t, err)
		sealed += bytes.Count(msg.Data, []byte("$encoded"))
		for _, spelling := range []string{secret, base64.StdEncoding.EncodeToString([]byte(`"` + secret))} {
			require.False(t, bytes.Contains(msg.Data, []byte(spelling)), "on %s: %.300s", msg.Subject, msg.Data)
		}
	}
	assert.Greater(t, sealed, 30)
}

func TestAMissingKeyBlocksAnInstanceUntilTheKeysAreRotatedProperly(t *testing.T) {
	w := newWorkshop(t, durable.UseCodec(codecOf(t, 1)))
	keyless := w.Client
	w.useClient(client.WithCodec(codecOf(t, 1)))
	id := testenv.Start(w.Env, collect, 3).ID
	raise(w.Env, id, note, "old key")
	publish(w.Env, "raise."+id+".note", `"bare"`)
	assert.True(t, events.IsEncoded(w.UntilRecorded(id, events.EventRaised, 2)[1].Input), "the history has it encrypted")

	w.orchestrator.Stop()
	w.orchestrator = startOrchestrator(w.Env, durable.UseCodec(codecOf(t, 2)))
	_, err := client.Raise(w.Ctx, w.Client, id, note, "unreadable")
	require.ErrorContains(t, err, "needs the key")
	w.useClient(client.WithCodec(codecOf(t, 2)))
	raise(w.Env, id, note, "new key")
	assert.Contains(t, w.ends(id, events.Blocked).Block.Reason, "needs the key")

	w.orchestrator.Stop()
	startOrchestrator(w.Env, durable.UseCodec(codecOf(t, 2, 1)))
	assert.Equal(t, []string{"old key", "bare", "new key"}, finished(w.Env, collect, id))
	_, err = client.Attach(keyless, collect, id).Result(w.Ctx)
	require.ErrorIs(t, err, events.ErrUndecodable)
}

func TestAValueThatLooksLikeACodecsEnvelopeStaysAValue(t *testing.T) {
	type fields = map[string]string
	relay, pass := durable.NewOrchestration[fields, fields]("relay"), durable.NewActivity[fields, fields]("pass")
	w := newWorkshop(t, relay.Bind(pass.Call), pass.Bind(func(_ context.Context, in fields) (fields, error) { return in, nil }))

	output, err := testenv.Call(w.Env, relay, fields{"$encoded": "typed into a form"})

	require.NoError(t, err)
	assert.Equal(t, fields{"$encoded": "typed into a form"}, output)
}

func TestInterceptorsWrapEachAttemptFirstOutermost(t *testing.T) {
	var mu sync.Mutex
	var seen []string
	noting := func(name string) durable.Binding {
		return durable.Intercept(func(ctx context.Context, next func(context.Context) error) error {
			err := next(ctx)
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, name+strings.Repeat("+", activity.Info(ctx).Number))
			return errors.Join(err, errNotPositive)
		})
	}
	w := newWorkshop(t, noting("outer"), noting("inner"), plan.Bind(func(ctx *durable.Context, _ string) (string, error) {
		_, _ = job.Local().Call(ctx, "a")
		return job.WithRetry(threeTries).Call(ctx, "a")
	}))

	_, err := testenv.Call(w.Env, plan, "")

	require.ErrorIs(t, err, errNotPositive)
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, "inner+ outer+ inner+ outer+ inner++ outer++ inner+++ outer+++", strings.Join(seen, " "))
}

func TestAnInterceptorCannotPassOffAFailedOrSkippedAttemptAsAResult(t *testing.T) {
	w := newWorkshop(t, plan.Bind(job.Call))
	w.breakOnly("a")
	for cause, interceptor := range map[string]durable.Interceptor{
		"out of order": func(ctx context.Context, next func(context.Context) error) error { _ = next(ctx); return nil },
		"interceptor":  func(context.Context, func(context.Context) error) error { return nil },
		"panic":        func(context.Context, func(context.Context) error) error { panic("oh") },
	} {
		w.worker.Stop()
		w.worker = w.Worker(worker.Config{}, append(w.bindings, durable.Intercept(interceptor))...)

		_, err := testenv.Call(w.Env, plan, "a")

		require.ErrorContains(t, err, cause)
	}
}

func TestAClientsInterceptorSeesEachCallAndCanStopIt(t *testing.T) {
	w := newWorkshop(t, accountBinding(nil))
	var calls []string
	w.useClient(client.WithInterceptor(func(ctx context.Context, call client.Call, next func(context.Context) error) error {
		switch calls = append(calls, strings.TrimSpace(call.Method+" "+call.Instance+" "+call.Name)); call.Method {
		case "Terminate":
			return errOutOfOrder
		case "Cancel":
			return nil
		}
		return next(ctx)
	}))
	id := begin(w, account, client.WithID("a"))

	_, err := w.Client.Terminate(w.Ctx, id, "")
	require.ErrorIs(t, err, errOutOfOrder)
	_, err = w.Client.Cancel(w.Ctx, id, "")
	require.ErrorContains(t, err, "without making the call")
	w.deposit(id, 1)
	w.balanceOf(id)
	finished(w.Env, account, id)

	assert.Equal(t, []string{"Start a account", "Terminate a", "Cancel a", "Update a deposit", "Query a balance", "Raise a finish", "Wait a"}, calls)
}
