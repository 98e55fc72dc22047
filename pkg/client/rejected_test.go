package client_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func sized(bytes int) string { return `"` + strings.Repeat("x", bytes-2) + `"` }

func TestTheClientNamesTheCauseOfBadInput(t *testing.T) {
	t.Parallel()
	e := served(t)
	for _, bad := range []struct{ name, id, payload, cause string }{
		{"echo", "id", `Tokyo`, "not JSON"},
		{"echo", "id", `"a" "b"`, "not JSON"},
		{"echo", "id", "\"\xff\"", "not UTF-8"},
		{"echo", "id", sized(events.MaxPayload + 1), "too large"},
		{"echo", "id", nested(events.MaxNesting + 1), "nested too deeply"},
		{"echo", strings.Repeat("x", 257), `""`, "too long: 257 bytes"},
		{"echo", "", `""`, "blank"},
		{"echo", "\xff", `""`, "not UTF-8"},
		{"ec.ho", "id", `""`, "must match"},
	} {
		_, err := e.Client.StartJSON(e.Ctx, bad.name, json.RawMessage(bad.payload), client.WithID(bad.id))
		assert.ErrorContains(t, err, bad.cause)
		_, err = e.Client.RaiseJSON(e.Ctx, bad.id, bad.name, json.RawMessage(bad.payload))
		assert.ErrorContains(t, err, bad.cause)
	}
	assert.Empty(t, listIDs(e, client.Filter{}))
}

func TestPayloadsAboutTheSizeOfAMessageMakeTheRoundTrip(t *testing.T) {
	t.Parallel()
	e := served(t)
	input, id := strings.Repeat("<", events.MaxInline-2), strings.Repeat("\x01", events.MaxInstanceID)
	output, err := testenv.Call(e, echo, input, client.WithID(id))
	require.NoError(t, err)
	assert.Len(t, output, len(input))

	publish(e, "start.echo.bare", sized(1<<20))
	assert.Len(t, resultOf(e, echo, "bare"), 1<<20-2)
}

func TestARefusedStartIsNotPendingAndLeavesItsIDFree(t *testing.T) {
	t.Parallel()
	e := served(t)
	for range 2 {
		_, err := e.Client.StartJSON(e.Ctx, "echo", json.RawMessage(`{"city":1}`), client.WithID("id"))
		require.ErrorIs(t, err, client.ErrRejected)
		require.ErrorContains(t, err, "cannot unmarshal object")

		_, err = e.Client.Status(e.Ctx, "id")
		require.ErrorIs(t, err, client.ErrRejected)
		require.ErrorContains(t, err, "cannot unmarshal object")
		assert.Empty(t, listIDs(e, client.Filter{}))
	}
	output, err := testenv.Call(e, echo, "good", client.WithID("id"))
	require.NoError(t, err)
	assert.Equal(t, "good", output)
}

func TestABadBareStartIsKeptWithItsCauseAndHoldsUpNothing(t *testing.T) {
	t.Parallel()
	e := served(t)
	labelled := []string{"Content-Type", "application/cloudevents+json"}
	cases := map[string]struct {
		cause, body string
		headers     []string
	}{
		"text":            {cause: "not JSON", body: "Tokyo"},
		"latin-1":         {cause: "not UTF-8", body: "\"Z\xfcrich\""},
		"latin-1-text":    {"not UTF-8", "Z\xfcrich", []string{"Content-Type", "text/plain"}},
		"shape":           {cause: "cannot unmarshal number", body: "42"},
		"large-escaped":   {cause: "not JSON", body: strings.Repeat("\x01", 300<<10)},
		"deep":            {cause: "nested too deeply", body: nested(events.MaxNesting + 1)},
		"deep-event":      {cause: "nested too deeply", body: cloudEvent("1", `"data":`+nested(20_000))},
		"no-id":           {cause: "malformed CloudEvent: id", body: `{"specversion":"1.0","type":"t","source":"/s"}`},
		"version":         {cause: "specversion", body: `{"specversion":"9.9","type":"t","source":"/s","id":"1"}`},
		"time":            {cause: "yesterday", body: cloudEvent("1", `"time":"yesterday"`)},
		"cut":             {"malformed CloudEvent", `{"specversion":"1.0",`, labelled},
		"null":            {"malformed CloudEvent", `null`, labelled},
		"array":           {"malformed CloudEvent", `[]`, labelled},
		"latin-1-event":   {cause: "not UTF-8", body: cloudEvent("1", `"datacontenttype":"text/plain"`, "\"data\":\"Z\xfcrich\"")},
		"binary-version":  {"ce-specversion", `""`, []string{"ce-id", "1"}},
		"binary-no-type":  {"malformed CloudEvent: type", `""`, []string{"ce-specversion", "1.0", "ce-id", "1", "ce-source", "/s"}},
		"binary-time":     {"ce-time", `""`, binaryHeaders("1", "ce-time", "yesterday")},
		"binary-not-json": {"not JSON", `Tokyo`, binaryHeaders("1")},
	}
	for id, bad := range cases {
		publish(e, "start.echo."+id, bad.body, bad.headers...)
	}
	publish(e, "start.echo.good", `"good"`)
	assert.Equal(t, "good", resultOf(e, echo, "good"))

	rejections := untilRejected(e, len(cases))
	assert.Len(t, rejections, len(cases))
	for _, rejection := range rejections {
		id := rejection.Instance
		assert.Contains(t, rejection.Reason, cases[id].cause, id)
		assert.Equal(t, prefix+"start.echo."+id, rejection.Subject)
		assert.Equal(t, events.DeriveID(cases[id].body), events.DeriveID(rejection.Body+string(rejection.BodyBase64)), "the body of %s", id)

		_, err := e.Client.Status(e.Ctx, id)
		assert.ErrorIs(t, err, client.ErrRejected, id)
		assert.ErrorContains(t, err, cases[id].cause, id)
		_, err = e.Client.Wait(e.Ctx, id)
		assert.ErrorIs(t, err, client.ErrRejected, id)
	}
	for id := range cases {
		publish(e, "start.echo."+id, `"free"`)
		assert.Equal(t, "free", resultOf(e, echo, id))
	}
}

func TestAMalformedCloudEventIsReportedUnderItsSubject(t *testing.T) {
	t.Parallel()
	e := served(t)
	publish(e, "start.echo", `{"specversion":"9.9","subject":"version"}`)
	publish(e, "start.echo", cloudEvent("1", `"time":"yesterday"`, `"subject":"time"`))
	publish(e, "start.echo", `""`, "ce-subject", "binary")
	untilRejected(e, 3)
	for _, id := range []string{"version", "time", "binary"} {
		_, err := e.Client.Status(e.Ctx, id)
		assert.ErrorContains(t, err, "malformed CloudEvent", id)
	}
}

func TestABadSubjectOrEventIsKeptWithItsCause(t *testing.T) {
	t.Parallel()
	e := served(t)
	testenv.Start(e, collect, 1, client.WithID("id"))
	long := strings.Repeat("x", 257)
	cases := []struct{ subject, body, cause string }{
		{"start.echo." + long, `""`, "too long: 257 bytes"},
		{"start.echo", cloudEvent("1", `"subject":"`+long+`"`), "too long: 257 bytes"},
		{"start.echo", cloudEvent("1", "\"subject\":\"Z\xfcrich\""), "not UTF-8"},
		{"start.éc", `""`, "must match"},
		{"raise.id", `""`, "raise.<instance>.<event>"},
		{"raise.id.*", `""`, "must match"},
		{"raise.id.note", `text`, "not JSON"},
		{"raise.id.note", `{"specversion":"1.0"}`, "malformed CloudEvent"},
		{"terminate." + long, ``, "too long"},
		{"result.id", `{}`, "malformed result"},
	}
	for _, bad := range cases {
		publish(e, bad.subject, bad.body)
	}
	raise(e, "id", note, "good")
	assert.Equal(t, []string{"good"}, finished(e, collect, "id"))

	rejections := untilRejected(e, len(cases))
	require.Len(t, rejections, len(cases))
	for i, bad := range cases {
		assert.Contains(t, rejections[i].Reason, bad.cause)
	}
	_, err := e.Client.Status(e.Ctx, long)
	assert.ErrorContains(t, err, "too long: 257 bytes")
}

func TestRejectedGivesTheLatestOldestFirst(t *testing.T) {
	t.Parallel()
	e := served(t)
	for i := range 5 {
		publish(e, "start.echo."+strconv.Itoa(i), "not JSON")
	}
	untilRejected(e, 5)
	latest, err := e.Client.Rejected(e.Ctx, 2)
	require.NoError(t, err)
	require.Len(t, latest, 2)
	assert.Equal(t, []string{"3", "4"}, []string{latest[0].Instance, latest[1].Instance})
}
