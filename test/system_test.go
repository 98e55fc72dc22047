package e2e

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testport"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// system is a NATS server process, and what a test starts around it.
type system struct {
	t      *testing.T
	ctx    context.Context
	url    string
	server *process
	client *client.Client
	// history is the stream itself, for what only the server knows.
	history jetstream.Stream
}

// newSystem starts an empty server.
func newSystem(t *testing.T) *system {
	t.Helper()
	require.NoError(t, touchSources())
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	t.Cleanup(cancel)
	port := strconv.Itoa(testport.Free())
	server := spawn(t, filepath.Join(binaries, "natsserver"), "--port", port, "--data", t.TempDir()).untilReady()
	return &system{t: t, ctx: ctx, url: "nats://127.0.0.1:" + port, server: server}
}

// newDemo starts a server, and an orchestrator and a worker of the hub "demo".
func newDemo(t *testing.T) (s *system, orchestrator, worker *process) {
	t.Helper()
	s = newSystem(t)
	orchestrator, worker = s.role("orchestrator"), s.role("worker", "--log-level", "debug")
	orchestrator.untilReady()
	worker.untilReady()
	s.connect("demo")
	return s, orchestrator, worker
}

func (s *system) role(name string, args ...string) *process {
	s.t.Helper()
	return spawn(s.t, filepath.Join(binaries, name), append(args, "--server", s.url)...)
}

// connect opens a hub that the roles have created.
func (s *system) connect(hub string) {
	s.t.Helper()
	nc, err := nats.Connect(s.url, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	require.NoError(s.t, err)
	s.t.Cleanup(nc.Close)
	s.client, err = client.Open(s.ctx, nc, hub)
	require.NoError(s.t, err)
	js, err := jetstream.New(nc)
	require.NoError(s.t, err)
	s.history, err = js.Stream(s.ctx, "DURAJET_"+hub+"_HISTORY")
	require.NoError(s.t, err)
}

func (s *system) start(name, id, input string) {
	s.t.Helper()
	_, err := s.client.StartJSON(s.ctx, name, []byte(input), client.WithID(id))
	require.NoError(s.t, err)
}

func (s *system) wait(id string) *events.Status {
	s.t.Helper()
	status, err := s.client.Wait(s.ctx, id)
	require.NoError(s.t, err)
	return status
}

func (s *system) requireOutput(id, want string) {
	s.t.Helper()
	status := s.wait(id)
	require.Equal(s.t, events.Completed, status.Phase, "%s: %v", id, status.Error)
	require.JSONEq(s.t, want, string(status.Output), id)
}

func (s *system) recorded(id string, kind events.Type) []*events.Event {
	s.t.Helper()
	history, err := s.client.History(s.ctx, id)
	require.NoError(s.t, err)
	return testenv.OfType(history, kind)
}

// untilRecorded waits for an instance's nth event of a type, and returns it.
func (s *system) untilRecorded(id string, kind events.Type, n int) *events.Event {
	s.t.Helper()
	var found []*events.Event
	until(s.t, id+" has "+strconv.Itoa(n)+" of "+kind.Short(), func() bool {
		found = s.recorded(id, kind)
		return len(found) >= n
	})
	return found[n-1]
}

// storedAt is when the server stored the turn that holds an event.
func (s *system) storedAt(event *events.Event) time.Time {
	s.t.Helper()
	ofInstance := jetstream.WithGetMsgSubject("durajet.*.history." + event.Instance)
	for sequence := uint64(1); ; {
		msg, err := s.history.GetMsg(s.ctx, sequence, ofInstance)
		require.NoError(s.t, err)
		turn, err := events.DecodeBatch(msg.Data)
		require.NoError(s.t, err)
		if slices.ContainsFunc(turn, func(e *events.Event) bool { return e.ID() == event.ID() }) {
			return msg.Time
		}
		sequence = msg.Sequence + 1
	}
}
