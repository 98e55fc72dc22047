package service_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/conf"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
)

func TestARolesPermissionsAreItsImports(t *testing.T) {
	accounts := must(conf.ParseFile(shippedAccounts))
	at := func(value any, key string) any { return value.(map[string]any)[key] }
	for _, name := range []string{"demo-publisher", "demo-worker", "demo-client"} {
		var imported []any
		for _, entry := range at(accounts[name], "imports").([]any) {
			if service := at(entry, "service"); service != nil {
				imported = append(imported, at(service, "subject"))
			}
		}
		assert.Equal(t, imported, at(at(at(accounts[name], "users").([]any)[0], "permissions"), "publish"), name)
	}
}

func TestTheShippedUsersAreLocked(t *testing.T) {
	t.Parallel()
	address := guardedServer(t, "accounts {\n"+string(must(os.ReadFile(shippedAccounts)))+"}")
	for _, role := range []string{"orchestrator", "operator", "worker", "client", "publisher"} {
		for _, password := range []string{"", "locked", "$2a$11$locked"} {
			_, err := nats.Connect(address, nats.UserInfo("demo-"+role, password))
			assert.ErrorIs(t, err, nats.ErrAuthorization)
		}
	}
}

// isDenied sends a request, and reports whether the server refused to pass it on.
func isDenied(t *testing.T, nc *nats.Conn, subject string) bool {
	require.NoError(t, nc.PublishRequest(subject, nc.NewInbox(), nil))
	require.NoError(t, nc.Flush())
	return strings.Contains(fmt.Sprint(nc.LastError()), fmt.Sprintf("Publish to %q", subject))
}

func TestRolesAreDeniedWhatTheyDoNotNeed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.serve("demo")
	nobody := strings.Fields(`durajet.demo.history.a durajet.demo.done.a durajet.demo.abort durajet.shop.start.hello
		$O.DURAJET_demo_BODIES.M.a $JS.API.STREAM.PURGE.OBJ_DURAJET_demo_BODIES
		$KV.DURAJET_demo_STATE.leases $KV.DURAJET_demo_TIMERS.0.owner $JS.API.STREAM.CREATE.COPY
		$JS.API.STREAM.UPDATE.DURAJET_demo_TASKS $JS.API.STREAM.DELETE.DURAJET_demo_HISTORY $JS.API.STREAM.PURGE.DURAJET_demo_HISTORY
		$JS.API.STREAM.MSG.DELETE.DURAJET_demo_HISTORY $JS.API.STREAM.SNAPSHOT.DURAJET_demo_HISTORY $JS.API.CONSUMER.CREATE.DURAJET_demo_INBOX.c`)
	ofClients := strings.Fields(`durajet.demo.terminate.a durajet.demo.cancel.a durajet.demo.inbox.0 durajet.demo.api.status.a
		durajet.demo.purge.a durajet.demo.query.0 durajet.demo.index $JS.API.DIRECT.GET.OBJ_DURAJET_demo_BODIES
		$JS.API.STREAM.MSG.GET.DURAJET_demo_HISTORY $JS.API.DIRECT.GET.DURAJET_demo_HISTORY $JS.API.CONSUMER.CREATE.DURAJET_demo_HISTORY.c`)
	ofWorkers := strings.Fields(`durajet.demo.task.greet durajet.demo.result.a $JS.API.CONSUMER.MSG.NEXT.DURAJET_demo_TASKS.greet`)
	for user, subjects := range map[string][]string{
		"demo-publisher": slices.Concat(nobody, ofClients, ofWorkers),
		"demo-worker":    slices.Concat(nobody, ofClients, []string{"durajet.demo.start.hello", "durajet.demo.raise.a.b"}),
		"demo-client":    slices.Concat(nobody, ofWorkers),
	} {
		nc := s.env(user).Conn
		for _, subject := range subjects {
			assert.True(t, isDenied(t, nc, subject), "%s: %s", user, subject)
		}
		must(nc.SubscribeSync("durajet.demo.start.>"))
		require.NoError(t, nc.Flush())
		assert.ErrorContains(t, nc.LastError(), "Subscription", user)
	}
	assert.False(t, isDenied(t, s.env("demo-publisher").Conn, "durajet.demo.start.hello"))
}

func TestNoRoleCanHaveTheServerWriteForIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.serve("demo")
	operator, worker := s.env("demo-operator"), s.env("demo-worker").Conn
	js := must(jetstream.New(operator.Conn))
	history := must(js.Stream(s.ctx, "DURAJET_demo_HISTORY"))
	must(testenv.Call(operator, examples.Hello, "Tokyo"))

	const target = "durajet.demo.history.forged"
	for user, subjects := range map[string][]string{
		"demo-publisher": {"durajet.demo.raise.a.b"},
		"demo-worker":    {"$JS.API.INFO", "$KV.DURAJET_demo_STATE.strikes.a", "$JS.API.CONSUMER.MSG.NEXT.DURAJET_demo_TASKS.greet"},
		"demo-client":    {"$JS.API.DIRECT.GET.DURAJET_demo_HISTORY", "durajet.demo.api.status.a", "durajet.demo.replica"},
	} {
		nc := s.env(user).Conn
		for _, subject := range subjects {
			require.NoError(t, nc.PublishMsg(&nats.Msg{Subject: subject, Reply: target, Header: nats.Header{"Nats-Trace-Dest": {target}}}))
			require.NoError(t, nc.PublishRequest(subject, target, nil))
		}
		require.NoError(t, nc.Flush())
	}
	push := `{"stream_name": "DURAJET_demo_TASKS", "config": {"name": "push", "ack_policy": "none", "deliver_subject": "` + target + `"}}`
	must(worker.RequestWithContext(s.ctx, "$JS.API.CONSUMER.CREATE.DURAJET_demo_TASKS.push", []byte(push)))
	wipe := &nats.Msg{Subject: "$KV.DURAJET_demo_STATE.strikes.a", Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupAll}}}
	assert.Contains(t, string(must(worker.RequestMsgWithContext(s.ctx, wipe)).Data), "rollup not permitted")

	// Inside the hub's account the same request does write, which is why the roles are outside it.
	require.NoError(t, operator.Conn.PublishRequest("$JS.API.INFO", "durajet.demo.history.control", nil))
	operator.Until("the server's answer is in the history", func() bool {
		_, err := history.GetLastMsgForSubject(s.ctx, "durajet.demo.history.control")
		return err == nil
	})
	must(testenv.Call(operator, examples.Hello, "Lima"))
	for subject := range must(history.Info(s.ctx, jetstream.WithSubjectFilter(">"))).State.Subjects {
		assert.Regexp(t, `^durajet\.demo\.history\.(control|\w{24})$`, subject)
	}
}

func TestHubsCannotReachEachOther(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.serve("demo")
	s.serve("shop")
	stranger, app := s.env("shop-operator"), s.env("demo-client")
	overheard := must(stranger.Conn.SubscribeSync("durajet.demo.>"))
	require.NoError(t, stranger.Conn.Flush())
	must(testenv.Call(app, examples.Hello, "Tokyo"))
	require.NoError(t, stranger.Conn.Flush())
	count, _, _ := overheard.Pending()
	assert.Zero(t, count)
	require.NoError(t, overheard.Unsubscribe())

	_, err := stranger.Conn.RequestWithContext(s.ctx, "durajet.demo.start.hello.a", nil)
	require.ErrorIs(t, err, nats.ErrNoResponders)
	for _, user := range []string{"shop-operator", "shop-orchestrator", "shop-worker", "shop-client"} {
		_, err := client.Open(s.ctx, s.env(user).Conn, "demo")
		require.ErrorIs(t, err, client.ErrNoHub, user)
	}
}

func TestAClientMaySendAllThatTheIntakeTakesButResults(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.serve("demo")
	intake := must(must(jetstream.New(s.env("demo-operator").Conn)).Stream(s.ctx, "DURAJET_demo_INTAKE"))
	nc := s.env("demo-client").Conn
	for _, subject := range intake.CachedInfo().Config.Subjects {
		assert.Equal(t, subject == "durajet.demo.result.>", isDenied(t, nc, strings.Replace(subject, ">", "a", 1)), subject)
	}
}
