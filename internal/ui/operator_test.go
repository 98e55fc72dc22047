package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// do posts what must be accepted.
func (s *site) do(action, body string) reply {
	s.T.Helper()
	r := s.post(action, body)
	require.Equal(s.T, http.StatusOK, r.code, r.body)
	return r
}

func TestAnActionReachesOnlyTheRunThatThePageShowed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.do("start", `{"name": "sleep", "id": "nap", "input": "{\"for\": \"1h\"}"}`)
	s.UntilRecorded("nap", events.TimerCreated, 1)
	assert.Equal(t, http.StatusGone, s.post("terminate", `{"id": "nap", "firstRun": "earlier"}`).code)
	assert.Equal(t, http.StatusGone, s.post("retry", `{"id": "nap", "run": "earlier", "retry": "give-up"}`).code)
	assert.Equal(t, http.StatusConflict, s.post("retry", `{"id": "nap", "retry": "give-up"}`).code)
	assert.Contains(t, s.post("move", `{"id": "nap", "timer": "2"}`).body, "time is missing")
	assert.Len(t, s.History("nap"), 2)

	s.do("move", `{"id": "nap", "timer": "2", "to": "2099-01-01T09:00:00+09:00"}`)
	assert.Contains(t, s.get(api+"instance?id=nap").body, `{"name":"Timer","position":2,"due":"2099-01-01T00:00:00Z"}`)
	s.do("revoke", `{"id": "nap", "timer": "2"}`)
	s.UntilRecorded("nap", events.TimerRevoked, 1)
}

func TestABatchReachesOnlyThoseThatWereCounted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	failing := func(id string) {
		s.do("start", `{"name": "flaky", "id": "`+id+`", "input": "{\"failures\": 1, \"retry\": {\"firstInterval\": \"1h\", \"maxAttempts\": 3}}"}`)
		s.UntilRecorded(id, events.TimerCreated, 1)
	}
	type batch struct {
		ID     string
		Count  int
		Report *bulk.Report
	}
	count := func(body string) (b batch) {
		require.NoError(t, json.Unmarshal([]byte(s.do("batch/count", body).body), &b))
		return b
	}
	failing("a")
	failing("b")
	var counted batch
	s.Until("both are counted", func() bool { counted = count(`{"retry": "now"}`); return counted.Count == 2 })
	assert.Zero(t, count(`{"retry": "now", "pick": {"error": "another error"}}`).Count)
	assert.Contains(t, s.post("batch/count", `{"retry": "supply", "input": "1"}`).body, "name the activity")
	assert.Contains(t, s.post("batch/count", `{"retry": "later"}`).body, "later")
	assert.Equal(t, http.StatusGone, s.post("batch/run", `{"id": "unknown"}`).code)
	assert.Len(t, s.History("a"), 4, "counting does nothing")

	failing("late")
	s.do("batch/run", `{"id": "`+counted.ID+`"}`)
	s.do("batch/run", `{"id": "`+counted.ID+`"}`)
	s.Until("the batch is over", func() bool { return read[batch](s, "batch?id="+counted.ID).Report != nil })
	assert.Equal(t, &bulk.Report{Matched: 2, Done: 2}, read[batch](s, "batch?id="+counted.ID).Report)
	s.untilPhase("a", events.Completed)
	assert.Len(t, s.History("late"), 4)
}

func TestABreakerIsOpenedSeenAndClosed(t *testing.T) {
	t.Parallel()
	scrape := durable.NewActivity[string, string]("scrape").WithBreaker(durable.Breaker{}).WithKey(func(host string) string { return host })
	mirror := durable.NewOrchestration[string, string]("mirror")
	s := newSite(t, scrape.Bind(func(_ context.Context, host string) (string, error) { return host, nil }),
		mirror.Bind(func(ctx *durable.Context, host string) (string, error) { return scrape.Call(ctx, host) }))
	s.do("breaker/open", `{"activity": "scrape", "key": "a/b c", "reason": "maintenance"}`)
	testenv.Start(s.Env, mirror, "a/b c", client.WithID("held"))
	s.Until("the gate holds the task", func() bool {
		gates := read[window[client.Gate]](s, "breakers?find=SCRAPE+a/b").Items
		return len(gates) == 1 && gates[0].Waiting == 1
	})
	assert.Empty(t, read[window[client.Gate]](s, "breakers?find=other").Items)
	for _, gates := range [][]client.Gate{read[window[client.Gate]](s, "tripped").Items, read[struct{ Held []client.Gate }](s, "instance?id=held").Held} {
		require.Len(t, gates, 1)
		assert.Equal(t, "scrape|a/b c|open|maintenance", fmt.Sprintf("%s|%s|%s|%s", gates[0].Activity, gates[0].Key, gates[0].State, gates[0].Reason))
	}
	s.do("breaker/close", `{"activity": "scrape", "key": "a/b c"}`)
	s.untilPhase("held", events.Completed)
	assert.Empty(t, read[window[client.Gate]](s, "tripped").Items)
}
