package ui_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/ui"
	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func TestPayloadsAreSentOnDemandAndClippedUnlessDownloaded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	name := strings.Repeat("東京", 100_000)
	_, err := testenv.Call(s.Env, examples.Hello, name, client.WithID("large"))
	require.NoError(t, err)

	for _, path := range []string{"instance?id=large", "events?id=large", "events?id=large&row=2", "instances"} {
		r := s.get(api + path)
		assert.Equal(t, http.StatusOK, r.code)
		assert.NotContains(t, r.body, "東京", path)
	}
	assert.Equal(t, map[string]int{"input": 600_002, "output": 600_010}, read[instance](s, "instance?id=large").Parts)
	part := read[struct {
		Text    string
		Clipped bool
	}](s, "part?id=large&position=3&part=output")
	assert.True(t, part.Clipped)
	assert.True(t, strings.HasPrefix(part.Text, `"Hello, 東京`))
	assert.InDelta(t, 32<<10, len(part.Text), 3)

	whole := s.get(api + "download?id=large&part=input")
	assert.Equal(t, `"`+name+`"`, whole.body)
	assert.Equal(t, "attachment", whole.header.Get("Content-Disposition"))
	assert.Equal(t, http.StatusNotFound, s.get(api+"part?id=large&position=99&part=input").code)
	assert.Equal(t, http.StatusGone, s.get(api+"part?id=large&part=input&run=earlier").code)
}

func TestALongHistoryComesInWindows(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, err := testenv.Call(s.Env, examples.FanOut, make([]string, 248), client.WithID("wide"))
	require.NoError(t, err)
	for query, want := range map[string]string{
		"": "151+100 of 250", "from=1": "1+100 of 250", "from=241": "241+10 of 250", "from=999": "151+100 of 250",
		"at=120": "101+100 of 250", "find=GREET": "149+100 of 248", "only=failed": "1+0 of 0",
	} {
		rows := read[instance](s, "instance?id=wide&"+query).Timeline
		assert.Equal(t, want, fmt.Sprintf("%d+%d of %d", rows.From, len(rows.Items), rows.Total), query)
	}
	ofRow := read[window[struct{ Type string }]](s, "events?id=wide&row=120")
	assert.Equal(t, "[{TaskScheduled} {TaskCompleted}]", fmt.Sprint(ofRow.Items))

	s.post("start", `{"name": "flaky", "id": "stubborn", "input": "{\"failures\": 59, \"retry\": {\"firstInterval\": \"1ms\", \"maxAttempts\": 60}}"}`)
	s.untilPhase("stubborn", events.Completed)
	call := read[instance](s, "instance?id=stubborn").Timeline.Items[1]
	assert.Equal(t, []int{60, 2, 18, 101}, []int{call.Attempts, call.Position, call.Omitted, len(call.Spans)})
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for path, cause := range map[string]string{
		"instance?id=nobody": "no such instance", "instance": "instance id", "instance?id=a&from=-1": "from:",
		"instances?status=late": "status:", "instances?tag=team": "key=value", "instances?since=today": "since:",
		"instances?tag=a=1&tag=a=2": "twice",
	} {
		r := s.get(api + path)
		assert.Contains(t, r.body, cause, path)
		assert.Equal(t, 4, r.code/100, path)
	}
	for body, cause := range map[string]string{
		`{"name": "hello", "input": "Tokyo"}`: "input of hello", `{"name": "a b"}`: "orchestration", `{"title": "hello"}`: "title",
		`{"input": "` + strings.Repeat("x", 4<<20): "at most 4 MiB",
	} {
		assert.Contains(t, s.post("start", body).body, cause)
	}
	assert.Equal(t, http.StatusNotFound, s.post("explode", `{"id": "a"}`).code)
}

func TestWithAKeyThePageEncryptsAndDecrypts(t *testing.T) {
	t.Parallel()
	keys, err := aesgcm.New(make([]byte, 32))
	require.NoError(t, err)
	e := testenv.Serve(t, append(examples.Bindings(), durable.UseCodec(keys))...)
	s := serve(e, ui.Config{Access: ui.NewAccess(loopback, "", nil), Codec: keys})
	s.post("start", `{"name": "hello", "id": "secret", "input": "\"Tokyo\""}`)
	s.untilPhase("secret", events.Completed)
	assert.True(t, events.IsEncoded(e.History("secret")[0].Input))
	assert.Equal(t, `"Hello, Tokyo!"`, s.get(api+"download?id=secret&part=output").body)
	assert.Equal(t, `"Tokyo"`, s.get(api+"download?id=secret&part=input&position=2").body)
}
