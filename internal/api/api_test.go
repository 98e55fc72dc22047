package api_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/micro"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

type caller struct{ *testenv.Env }

// ask checks the answer's code, which is empty for success, and returns its body.
func (c caller) ask(code, subject, body string) string {
	c.T.Helper()
	reply, err := c.Conn.RequestWithContext(c.Ctx, "durajet."+testenv.Hub+".api."+subject, []byte(body))
	require.NoError(c.T, err)
	require.Equal(c.T, code, reply.Header.Get(micro.ErrorCodeHeader), "%s", reply.Data)
	return string(reply.Data)
}

func (c caller) until(id string, phase events.Phase) {
	c.Until(id+" is "+string(phase), func() bool { return strings.Contains(c.ask("", "status."+id, ""), `"status":"`+string(phase)) })
}

func TestTheWholeLifecycleByRequests(t *testing.T) {
	t.Parallel()
	c := caller{testenv.Serve(t, examples.Bindings()...)}
	assert.JSONEq(t, `{"id":"a.b","decided":true}`, c.ask("", "start.counter", `{"id":"a.b","input":1,"tags":{"k":"v"},"event":{"name":"add","data":2}}`))
	assert.JSONEq(t, `{"id":"a.b","decided":true,"joined":true}`, c.ask("", "start.counter", `{"id":"a.b","event":{"name":"add","data":4}}`))
	c.ask("409", "start.counter", `{"id":"a.b"}`)
	c.ask("", "suspend.a.b", `{"reason":"audit"}`)
	c.ask("", "raise.a.b", `{"name":"stop"}`)
	c.until("a.b", events.Suspended)
	c.ask("409", "purge.a.b", "")
	c.ask("", "resume.a.b", "")
	assert.Contains(t, c.ask("", "status.a.b", ""), `"output":7`)
	assert.Contains(t, c.ask("", "list", `{"tags":{"k":"v"}}`), `"id":"a.b"`)
	c.ask("409", "cancel.a.b", "")
	c.ask("422", "rewind.a.b", "")

	c.ask("", "start.counter", `{"id":"a.b","reuse":["Completed"],"startAt":"2999-01-01T00:00:00Z"}`)
	c.until("a.b", events.Pending)
	c.ask("", "terminate.a.b", "")
	assert.JSONEq(t, `{"id":"a.b","decided":true,"purged":1}`, c.ask("", "purge.a.b", `{"children":true}`))
	c.ask("404", "status.a.b", "")

	c.ask("", "start.cart", `{"id":"cart","input":5}`)
	assert.Contains(t, c.ask("", "update.cart", `{"name":"add-item","data":"tea"}`), "tea")
	assert.Contains(t, c.ask("", "query.cart", `{"name":"contents"}`), "tea")
	assert.Contains(t, c.ask("422", "query.cart", `{"name":"nothing"}`), "no handler")
	c.ask("", "cancel.cart", "")
	c.until("cart", events.Cancelled)
}

func TestRewindByRequest(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	step, flow := durable.NewActivity[int, int]("step"), durable.NewOrchestration[int, int]("flow")
	c := caller{testenv.Serve(t, flow.Bind(step.Call), step.Bind(func(context.Context, int) (int, error) {
		if !mended.Load() {
			return 0, errors.New("broken")
		}
		return 1, nil
	}))}
	c.ask("", "start.flow", `{"id":"f"}`)
	c.until("f", events.Failed)
	mended.Store(true)
	c.ask("", "rewind.f", "")
	c.until("f", events.Completed)
}

func TestPurgeByFilterOnlyCountsUntilItIsToldYes(t *testing.T) {
	t.Parallel()
	c := caller{testenv.Serve(t, examples.Bindings()...)}
	for _, id := range []string{"old-1", "old-2", "new-1"} {
		c.ask("", "start.hello", `{"id":"`+id+`","input":"x"}`)
		c.until(id, events.Completed)
	}
	c.ask("", "start.counter", `{"id":"old-running"}`)
	assert.Contains(t, c.ask("", "purge", `{"filter":{"idPrefix":"old-"}}`), `"matched":2,"done":0`)
	assert.Contains(t, c.ask("400", "purge", `{"filter":{"prefix":"old-"},"yes":true}`), "prefix", "a misspelt filter must not pick everything")
	c.ask("400", "purge", `{"yes":true}`)
	for _, empty := range []string{`"idPrefix":""`, `"name":null`, `"tags":{}`, `"until":"0001-01-01T00:00:00Z"`, `"limit":0`, `"name":"hello","status":""`} {
		assert.Contains(t, c.ask("400", "purge", `{"filter":{`+empty+`},"yes":true}`), "would pick everything")
	}
	assert.Contains(t, c.ask("", "purge", `{"filter":{}}`), `"matched":3,"done":0`)
	assert.Contains(t, c.ask("", "purge", `{"filter":{"idPrefix":"old-"},"yes":true}`), `"matched":2,"done":2`)
	left, err := c.Client.List(c.Ctx, client.Filter{})
	require.NoError(t, err)
	assert.Len(t, left, 2)
}
