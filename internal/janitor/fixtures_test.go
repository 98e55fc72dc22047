package janitor_test

import (
	"context"
	"errors"
	"flag"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testleak"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/retry"
)

var full = flag.Bool("full", false, "purge 1,000 families, and continue as new 10,000 times")

func TestMain(m *testing.M) { testleak.Parallel(m, 16) }

var (
	echo    = durable.NewOrchestration[string, string]("echo")
	waiter  = durable.NewOrchestration[string, string]("waiter")
	fragile = durable.NewOrchestration[string, string]("fragile")
	parent  = durable.NewOrchestration[string, string]("parent")
	starter = durable.NewOrchestration[string, string]("starter")
	family  = durable.NewOrchestration[string, string]("family")
	caller  = durable.NewOrchestration[string, string]("caller")
	saver   = durable.NewOrchestration[string, string]("saver")

	unserved = durable.NewActivity[string, string]("unserved")
	save     = durable.NewActivity[string, string]("save")
	word     = durable.NewEvent[string]("word")

	large = strings.Repeat("x", 1<<20)
)

var orchestrations = []durable.Binding{
	echo.Bind(func(_ *durable.Context, text string) (string, error) { return text, nil }),
	waiter.Bind(func(ctx *durable.Context, _ string) (string, error) { return word.Wait(ctx) }),
	fragile.Bind(func(ctx *durable.Context, _ string) (string, error) {
		if _, err := save.Call(ctx, "once"); err != nil {
			return "", err
		}
		return word.Wait(ctx)
	}),
	parent.Bind(waiter.Call),
	starter.Bind(func(ctx *durable.Context, text string) (string, error) {
		ended := durable.NewEvent[durable.Ended]("ended")
		if _, err := waiter.WithNotice(ended).StartDetached(ctx, text); err != nil {
			return "", err
		}
		_, err := ended.Wait(ctx)
		return "", err
	}),
	caller.Bind(unserved.Call),
	saver.Bind(save.Call),
	family.Bind(func(ctx *durable.Context, text string) (string, error) {
		caller.Start(ctx, text)
		unserved.Start(ctx, text)
		return "", ctx.Sleep(time.Hour)
	}),
}

// saveAndFail fails for good after saving its progress, unless it finds some.
var saveAndFail = save.Bind(func(ctx context.Context, _ string) (string, error) {
	if saved, err := activity.Progress[int](ctx); saved > 0 || err != nil {
		return "", err
	}
	return "", retry.Permanent(errors.Join(errors.New("broken"), activity.SaveProgress(ctx, 1)))
})

type rig struct {
	*testenv.Env
	hub *hub.Hub
}

const partitions = 2

func newRig(t testing.TB) rig {
	t.Helper()
	test, isTest := t.(*testing.T)
	if isTest {
		test.Parallel()
	}
	env := testenv.New(t)
	if *full || !isTest {
		env.Ctx = t.Context()
	}
	h, err := hub.Open(env.Ctx, env.Conn, testenv.Hub, hub.Options{})
	require.NoError(t, err)
	if isTest {
		_, err = h.Partitions(env.Ctx, partitions)
		require.NoError(t, err)
	}
	return rig{env, h}
}

func (r rig) serve(retention time.Duration, more ...durable.Binding) *testenv.Process {
	return r.Orchestrator(orchestrator.Config{Retention: retention}, append(more, orchestrations...)...)
}

func (r rig) start(o durable.Orchestration[string, string], id, input string) *client.Run[string] {
	return testenv.Start(r.Env, o, input, client.WithID(id))
}

func (r rig) finish(o durable.Orchestration[string, string], id, input string) {
	_, err := r.start(o, id, input).Wait(r.Ctx)
	require.NoError(r.T, err)
}

func (r rig) raise(id string) {
	_, err := client.Raise(r.Ctx, r.Client, id, word, "go")
	require.NoError(r.T, err)
}

func (r rig) terminate(id string) {
	_, err := r.Client.Terminate(r.Ctx, id, "")
	require.NoError(r.T, err)
}

func (r rig) purge(id string) {
	_, err := r.Client.Purge(r.Ctx, id)
	require.NoError(r.T, err)
}

func (r rig) publish(subject, body string) {
	_, err := r.hub.JS.PublishMsg(r.Ctx, &nats.Msg{Subject: r.hub.Of(subject), Data: []byte(body)})
	require.NoError(r.T, err)
}

func (r rig) write(s *stream.Stream, msg *nats.Msg) {
	_, err := s.Write(r.Ctx, msg)
	require.NoError(r.T, err)
}

func (r rig) phase(id string) events.Phase {
	status, err := r.Client.Status(r.Ctx, id)
	require.NoError(r.T, err)
	return status.Phase
}

func (r rig) count(s *stream.Stream, filter string) (count int) {
	if filter == ">" { // for which the server gives no last message if the newest has been removed
		filter = r.hub.Of(">")
	}
	require.NoError(r.T, s.Scan(r.Ctx, filter, 1, func(*stream.Msg) error { count++; return nil }))
	return count
}

func (r rig) turns(id string) int { return r.count(r.hub.History, r.hub.OfInstance(hub.History, id)) }
func (r rig) keys(pattern string) int {
	return r.count(r.hub.State.Stream, r.hub.State.Subject(pattern))
}

func (r rig) untilGone(id string) {
	r.Until(id+" has no turn", func() bool { return r.turns(id) == 0 })
}

// outlast returns once retention has removed an instance that ended after the call.
func (r rig) outlast() {
	r.finish(echo, "witness", "")
	r.untilGone("witness")
}

// jam makes a stream refuse every write.
func (r rig) jam(s *stream.Stream) (unjam func()) {
	resize := func(size int32) {
		config := s.CachedInfo().Config
		config.MaxMsgSize = size
		_, err := r.hub.JS.UpdateStream(r.Ctx, config)
		require.NoError(r.T, err)
	}
	resize(1)
	return func() { resize(-1) }
}

// stored counts the messages of every subject of every stream, but those that a hub always has.
func (r rig) stored() map[string]uint64 {
	counts := map[string]uint64{}
	for name := range r.hub.JS.StreamNames(r.Ctx).Name() {
		s, err := r.hub.JS.Stream(r.Ctx, name)
		require.NoError(r.T, err)
		info, err := s.Info(r.Ctx, jetstream.WithSubjectFilter(">"))
		require.NoError(r.T, err)
		for subject, count := range info.State.Subjects {
			switch subject[strings.LastIndexByte(subject, '.')+1:] {
			case "leases", "retention", "owner", "cursor":
			default:
				counts[subject] = count
			}
		}
	}
	return counts
}

func (r rig) untilEmpty() {
	deadline := time.Now().Add(testenv.Patience / 2)
	r.Until("the hub is empty", func() bool {
		time.Sleep(100 * time.Millisecond)
		return len(r.stored()) == 0 || time.Now().After(deadline) && !*full
	})
	assert.Empty(r.T, r.stored())
}

// times does a job for the ids i0, i1 and so on, many at once.
func (r rig) times(count int, job func(id string) error) {
	var jobs errgroup.Group
	jobs.SetLimit(128)
	for i := range count {
		jobs.Go(func() error { return job("i" + strconv.Itoa(i)) })
	}
	require.NoError(r.T, jobs.Wait())
}

// outlastDeposed waits for a member to be dropped, and then makes that long ago.
func (r *rig) outlastDeposed() {
	r.Until("a member is dropped", func() bool {
		table, err := r.hub.ReadTable(r.Ctx)
		if err != nil || table.Deposed.IsZero() {
			return false
		}
		table.Deposed = table.Deposed.Add(-hub.DeposedFor)
		return r.hub.WriteTable(r.Ctx, table) == nil
	})
}
