//go:build ci

package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

func TestCINatsStartsInEachBodyForm(t *testing.T) {
	t.Parallel()
	s, _, _ := newDemo(t)
	s.nats("pub", "-J", "durajet.demo.start.hello.plain", `"Tokyo"`)
	s.nats("pub", "-J", "durajet.demo.start.hello",
		`{"specversion": "1.0", "id": "1", "source": "/shell", "type": "start", "subject": "structured", "data": "Oslo"}`)
	s.nats("pub", "-J", "durajet.demo.start.hello", `"Lima"`,
		"-H", "ce-specversion:1.0", "-H", "ce-id:2", "-H", "ce-source:/shell", "-H", "ce-type:start", "-H", "ce-subject:binary")

	for id, city := range map[string]string{"plain": "Tokyo", "structured": "Oslo", "binary": "Lima"} {
		assert.JSONEq(t, `"Hello, `+city+`!"`, s.natsOutputOf(id))
		assert.Equal(t, []string{"ExecutionStarted", "TaskScheduled", "TaskCompleted", "ExecutionCompleted"}, s.natsHistory(id))
	}
}

func TestCINatsRaisesAnEvent(t *testing.T) {
	t.Parallel()
	s, _, _ := newDemo(t)
	s.nats("pub", "-J", "durajet.demo.start.approval.order-1", `{"deadline": "168h"}`)
	until(t, "the approval waits for its deadline", func() bool { return len(s.natsStatus("order-1").WaitingOn) == 2 })
	s.nats("pub", "-J", "durajet.demo.raise.order-1.approved", "true")

	assert.JSONEq(t, `{"approved": true, "expired": false}`, s.natsOutputOf("order-1"))
	assert.Equal(t, []string{
		"ExecutionStarted", "TaskScheduled", "TaskCompleted", "TimerCreated", "EventRaised", "TimerCancelled", "ExecutionCompleted",
	}, s.natsHistory("order-1"))
}

func (s *system) nats(args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.ctx, "nats", append([]string{"--no-context", "--server", s.url}, args...)...)
	cmd.Env = environment()
	return output(s.t, cmd)
}

func (s *system) natsStatus(id string) (status events.Status) {
	s.t.Helper()
	reply := s.nats("request", "--raw", "durajet.demo.api.status."+id, "")
	require.NoError(s.t, json.Unmarshal([]byte(reply), &status), reply)
	return status
}

func (s *system) natsOutputOf(id string) string {
	s.t.Helper()
	until(s.t, id+" completes", func() bool { return s.natsStatus(id).Phase == events.Completed })
	return string(s.natsStatus(id).Output)
}

// natsHistory returns the types of the events that the CLI shows, each of which sdk-go has parsed and validated.
func (s *system) natsHistory(id string) (types []string) {
	s.t.Helper()
	// "nats stream view" shows the same, but only on a terminal.
	shown := s.nats("subscribe", "durajet.demo.history."+id, "--all", "--terminate-at-end", "--raw")
	for turns := json.NewDecoder(strings.NewReader(shown)); turns.More(); {
		var turn []event.Event
		require.NoError(s.t, turns.Decode(&turn), shown)
		for _, e := range turn {
			require.NoError(s.t, e.Validate())
			assert.Equal(s.t, id, e.Subject())
			types = append(types, strings.TrimPrefix(e.Type(), "durajet."))
		}
	}
	return types
}
