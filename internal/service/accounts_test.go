package service_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const shippedAccounts = "../../configs/demo-accounts.conf"

const bothHubs = "accounts {\n include demo-accounts.conf\n include shop-accounts.conf\n}"

// unlock gives every user of a file of accounts a password.
func unlock(accounts []byte) string {
	return strings.ReplaceAll(string(accounts), "$2a$11$locked", secret)
}

// accountFiles returns a directory with the shipped accounts, and a copy for the hub "shop".
func accountFiles(t *testing.T) string {
	dir, text := t.TempDir(), unlock(must(os.ReadFile(shippedAccounts)))
	for _, hub := range []string{"demo", "shop"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, hub+"-accounts.conf"), []byte(strings.ReplaceAll(text, "demo", hub)), 0o600))
	}
	return dir
}

// site is servers with those accounts.
type site struct {
	t        *testing.T
	ctx      context.Context
	urls     []string
	uses     int
	settings []string // for every process
	roles    []*testproc.Process
}

func newSite(t *testing.T, size int) *site {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	t.Cleanup(cancel)
	s := &site{t: t, ctx: ctx}
	if size == 1 {
		s.urls = []string{startServer(t, accountFiles(t), jetStream(t)+bothHubs).ClientURL()}
		return s
	}
	for _, server := range newCluster(t, accountFiles(t), bothHubs, size).servers {
		s.urls = append(s.urls, server.ClientURL())
	}
	return s
}

// url takes the servers in turn, so that messages cross routes as well as accounts.
func (s *site) url() string {
	s.uses++
	return s.urls[s.uses%len(s.urls)]
}

func (s *site) command(user, program string, args ...string) *testproc.Process {
	hub, _, _ := strings.Cut(user, "-")
	return testproc.Command(s.t, program, args...).With("NATS_URL="+s.url(), "DURAJET_HUB="+hub, "DURAJET_USER="+user, "DURAJET_PASSWORD="+secret).With(s.settings...)
}

func (s *site) serve(hub string) {
	for _, name := range []string{"orchestrator", "worker"} {
		p := s.command(hub+"-"+name, name).With("DURAJET_PARTITIONS=2", "DURAJET_DRAIN_TIMEOUT=1ms").Begin()
		p.UntilPrinted(name + " ready")
		s.roles = append(s.roles, p)
	}
}

// env is a user's connection and, if the user may have one, Go client.
func (s *site) env(user string) *testenv.Env {
	hub, role, _ := strings.Cut(user, "-")
	e := &testenv.Env{T: s.t, Ctx: s.ctx}
	e.Conn = must(nats.Connect(s.url(), nats.UserInfo(user, secret), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
	s.t.Cleanup(e.Conn.Close)
	if role == "client" || role == "operator" {
		e.Client = must(client.Open(s.ctx, e.Conn, hub))
	}
	return e
}

func TestEachRoleWorksUnderItsUser(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int{"one server": 1, "cluster": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, size)
			s.serve("demo")
			app, publisher := s.env("demo-client"), s.env("demo-publisher").Conn

			assert.Equal(t, "Hello, Tokyo!", must(testenv.Call(app, examples.Hello, "Tokyo", client.WithID("first"))))
			_, err := client.Start(s.ctx, app.Client, examples.Hello, "Oslo", client.WithID("first"))
			require.ErrorIs(t, err, client.ErrExists)
			assert.NotEmpty(t, must(app.Client.List(s.ctx, client.Filter{})))
			overview := must(app.Client.Overview(s.ctx))
			assert.Equal(t, []int{1, 1}, []int{len(overview.Orchestrators), len(overview.Workers)})
			go index.Host(s.ctx, s.env("demo-operator").Conn, slog.Default())
			app.Until("the index answers", func() bool { return must(app.Client.Overview(s.ctx)).Indexed })
			assert.Equal(t, "first", must(app.Client.Page(s.ctx, client.Filter{IDPrefix: "first"})).Instances[0].ID)
			assert.Empty(t, must(app.Client.Rejected(s.ctx, 0)), "the client heard the refusal")

			for _, msg := range [][2]string{{"start.approval.a", `{"deadline": "1h"}`}, {"raise.a.approved", "true"}} {
				assert.Contains(t, string(must(publisher.RequestWithContext(s.ctx, "durajet.demo."+msg[0], []byte(msg[1]))).Data), `"seq"`)
			}
			assert.Equal(t, events.Completed, must(app.Client.Wait(s.ctx, "a")).Phase)

			useEveryFeature(t, app)

			// The next worker claims the task that one gave back, and counts its strikes.
			hung := testenv.Start(app, stuck, 0)
			first := s.roles[1]
			first.UntilPrinted("hanging")
			require.NoError(t, first.Process.Signal(syscall.SIGTERM))
			second := s.command("demo-worker", "worker").Begin()
			second.UntilPrinted("hanging")
			assert.True(t, must(app.Client.Cancel(s.ctx, hung.ID, "enough")).Decided)
			assert.Equal(t, events.Cancelled, must(hung.Wait(s.ctx)).Phase)

			assert.NoError(t, app.Conn.LastError())
			for _, p := range append(s.roles, second) {
				assert.NotContains(t, p.Printed(), "ermission")
			}
		})
	}
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	denied := func(subject, user string, command ...string) {
		t.Helper()
		printed := s.command(user, command[0], command[1:]...).Expect(1).Err.String()
		assert.Regexp(t, `(failed|durajet:).*Permissions Violation for Publish to \\?"\S*`+subject+`.*may not do that`, printed)
	}
	denied("STREAM.CREATE", "demo-worker", "worker")
	s.serve("demo")
	denied("STREAM.INFO", "demo-publisher", "worker")
	denied("STREAM.INFO", "demo-publisher", "durajet", "list")
	denied("CONSUMER.CREATE", "demo-client", "worker")
	denied("leases", "demo-worker", "orchestrator")
	denied("MSG.GET.DURAJET_demo_HISTORY", "demo-worker", "durajet", "history", "a")
	denied("terminate.a", "demo-worker", "durajet", "terminate", "a")

	deaf := guardedServer(t, `authorization { users: [{user: bob, password: `+secret+`, permissions: {subscribe: {deny: ">"}}}] }`)
	refused(t, "permissions violation for subscription", deaf, "--user", "bob", "--password", secret)
}

func TestAClientKnowsThatNoOrchestratorIsUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.serve("demo")
	require.NoError(t, s.roles[0].Process.Kill())
	s.roles[0].End()
	app := s.env("demo-client")
	ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second)
	defer cancel()
	run := must(client.Start(ctx, app.Client, examples.Hello, "Tokyo"))
	assert.Equal(t, events.WaitOrchestrator, must(app.Client.Status(ctx, run.ID)).WaitingOn[0].Kind)
}

func TestAnOperatorCanRunTheCommandsOfTheCLIPage(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.serve("demo")
	script := strings.Join(blocksOf(t, "cli.md", "sh")[1:], "") // the first runs servers of its own
	require.Contains(t, script, "durajet terminate")
	shell(t, s.command("demo-operator", "durajet"), script).Expect(0)
	page := s.command("demo-operator", "durajet", "ui", "--ui", "127.0.0.1:0").Begin()
	assert.Contains(t, fetch(t, page, "/api/hubs/demo/overview"), `"startedAt"`, "it sees the worker")
}
