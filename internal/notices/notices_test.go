package notices_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
)

const streamName = "DURAJET_" + testenv.Hub + "_NOTICES"

var (
	job     = durable.NewOrchestration[string, string]("job")
	proceed = durable.NewEvent[string]("proceed")

	jobs = job.Bind(func(ctx *durable.Context, plan string) (string, error) {
		switch step, rest, _ := strings.Cut(plan, " "); step {
		case "fail":
			return "", errors.New("card declined")
		case "panic":
			panic("no luck")
		case "wait":
			return proceed.Wait(ctx)
		case "child":
			return job.WithID("kid").Call(ctx, rest)
		case "nap":
			if err := ctx.Sleep(time.Millisecond); err != nil {
				return "", err
			}
			fallthrough
		case "again":
			return job.ContinueAsNew(rest)
		default:
			return plan, nil
		}
	})
)

// listener is a durable consumer of all notices. It drops repeats, after checking that they are exact.
type listener struct {
	*testenv.Env
	consumer jetstream.Consumer
	bodies   map[string]string        // by the notice's id
	kinds    map[string][]string      // by instance
	data     map[string]events.Notice // by instance and kind
}

func jetStream(e *testenv.Env) jetstream.JetStream {
	js, err := jetstream.New(e.Conn)
	require.NoError(e.T, err)
	return js
}

func listen(e *testenv.Env) *listener {
	consumer, err := jetStream(e).CreateConsumer(e.Ctx, streamName, jetstream.ConsumerConfig{Durable: "all", AckPolicy: jetstream.AckNonePolicy})
	require.NoError(e.T, err)
	return &listener{e, consumer, map[string]string{}, map[string][]string{}, map[string]events.Notice{}}
}

func (l *listener) read() {
	batch, err := l.consumer.FetchNoWait(1000)
	require.NoError(l.T, err)
	for msg := range batch.Messages() {
		var e event.Event
		var notice events.Notice
		require.NoError(l.T, json.Unmarshal(msg.Data(), &e))
		require.NoError(l.T, errors.Join(e.Validate(), e.DataAs(&notice)))
		if first, repeated := l.bodies[e.ID()]; repeated {
			require.Equal(l.T, first, string(msg.Data()))
			continue
		}
		kind := strings.TrimPrefix(e.Type(), "durajet.notice.")
		require.Equal(l.T, "durajet.test.notice."+kind+".job", msg.Subject())
		l.bodies[e.ID()], l.data[e.Subject()+" "+kind] = string(msg.Data()), notice
		l.kinds[e.Subject()] = append(l.kinds[e.Subject()], kind)
	}
}

func (l *listener) expect(id string, kinds ...string) {
	l.T.Helper()
	l.Until(fmt.Sprint(id, " has the notices ", kinds), func() bool {
		if len(l.kinds[id]) < len(kinds) {
			l.read()
		}
		return len(l.kinds[id]) >= len(kinds)
	})
	require.Equal(l.T, kinds, l.kinds[id], id)
}

func TestEachChangeOfStatusHasANotice(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	l := listen(e)
	first := e.Orchestrator(orchestrator.Config{}, jobs)
	for id, plan := range map[string]string{"a.b *": "child fail", "stuck": "panic", "cancel": "wait", "terminate": "wait", "big": strings.Repeat("x", 2<<20)} {
		testenv.Start(e, job, plan, client.WithID(id))
	}
	_, err := e.Client.Cancel(e.Ctx, "cancel", "not needed")
	require.NoError(t, err)
	_, err = e.Client.Terminate(e.Ctx, "terminate", "enough")
	require.NoError(t, err)
	l.expect("stuck", "started", "blocked")
	first.Stop()
	e.Orchestrator(orchestrator.Config{}, job.Bind(func(*durable.Context, string) (string, error) { return "", errors.New("card declined") }))

	l.expect("stuck", "started", "blocked", "unblocked", "failed")
	l.expect("kid", "started", "failed")
	l.expect("cancel", "started", "cancelled")
	l.expect("terminate", "started", "terminated")
	l.expect("big", "started", "completed")
	assert.Equal(t, "a.b *", l.data["kid started"].Parent)
	assert.Equal(t, events.Notice{ID: "kid", Name: "job", Error: "card declined"}, l.data["kid failed"])
	assert.Contains(t, l.data["stuck blocked"].Error, "no luck")
	assert.Contains(t, l.data["terminate terminated"].Error, "enough")
}

func TestWhatOperatorsDoHasNotices(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	l, tags := listen(e), map[string]string{"team": "a"}
	e.Orchestrator(orchestrator.Config{}, jobs)
	must := func(_ client.Receipt, err error) { require.NoError(t, err) }
	run := testenv.Start(e, job, "wait", client.WithID("id"), client.WithTags(tags))
	must(e.Client.Suspend(e.Ctx, "id", "audit"))
	must(e.Client.Resume(e.Ctx, "id", "audited"))
	must(client.Raise(e.Ctx, e.Client, "id", proceed, ""))
	_, err := run.Result(e.Ctx)
	require.NoError(t, err)
	_, err = e.Client.Purge(e.Ctx, "id")
	require.NoError(t, err)
	_, err = testenv.Call(e, job, "fail", client.WithID("failing"))
	require.Error(t, err)
	must(e.Client.Rewind(e.Ctx, "failing", "once more"))

	l.expect("id", "started", "suspended", "resumed", "completed")
	l.expect("failing", "started", "failed", "rewound", "failed")
	assert.Equal(t, tags, l.data["id started"].Tags)
	assert.Equal(t, []string{"audit", "audited", "once more"}, []string{l.data["id suspended"].Reason, l.data["id resumed"].Reason, l.data["failing rewound"].Reason})
}

func TestAHistoryThatIsErasedAtOnceStillHasItsNotices(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	l := listen(e)
	e.Orchestrator(orchestrator.Config{}, jobs)
	for _, plan := range []string{"done", "fail", "nap nap done", "again again done"} {
		_, _ = testenv.Call(e, job, plan, client.WithID("id"), client.WithReuse())
	}
	l.expect("id", "started", "completed", "started", "failed", "started", "completed", "started", "completed")
}

func TestNoNoticeIsLostToCrashes(t *testing.T) {
	t.Parallel()
	const rounds, each = 4, 50
	e := testenv.New(t)
	l := listen(e)
	for round := range rounds {
		process := e.Orchestrator(orchestrator.Config{}, jobs)
		require.NoError(t, load.Each(e.Ctx, each, each, func(ctx context.Context, i int) error {
			_, err := client.Start(ctx, e.Client, job, "nap nap done", client.WithID(fmt.Sprint(round*each+i)))
			return err
		}))
		if round%2 == 1 { // crash with some of them published
			l.expect(fmt.Sprint(round*each), "started", "completed")
		}
		process.Crash()
	}
	e.Orchestrator(orchestrator.Config{}, jobs)
	for i := range rounds * each {
		l.expect(fmt.Sprint(i), "started", "completed")
	}
}

func TestNoticesBeginWithTheirFirstConsumer(t *testing.T) {
	t.Parallel()
	e := testenv.Serve(t, jobs)
	_, err := testenv.Call(e, job, "done", client.WithID("unheard"))
	require.NoError(t, err)
	l := listen(e)
	testenv.Start(e, job, "done", client.WithID("heard"))
	l.expect("heard", "started", "completed")
	assert.Empty(t, l.kinds["unheard"])
}

func TestTheExampleGetsWhatItMissed(t *testing.T) {
	t.Parallel()
	e := testenv.Serve(t, jobs)
	alerts := make(chan events.Notice, 1)
	watch := func() jetstream.ConsumeContext {
		watcher, err := examples.WatchFailures(e.Ctx, jetStream(e), testenv.Hub, func(_ string, notice events.Notice) error {
			alerts <- notice
			return nil
		})
		require.NoError(t, err)
		return watcher
	}
	watcher := watch()
	closed := watcher.Closed()
	watcher.Stop()
	<-closed
	_, err := testenv.Call(e, job, "fail", client.WithID("order-1"))
	require.Error(t, err)

	defer watch().Stop()
	e.Until("the alert comes", func() bool { return len(alerts) > 0 })
	assert.Equal(t, events.Notice{ID: "order-1", Name: "job", Error: "card declined"}, <-alerts)
}
