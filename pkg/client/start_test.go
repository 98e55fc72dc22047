package client_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// One caller is told that it won, and the others that the id exists.
func TestFiftyRacingStartsGiveOneRun(t *testing.T) {
	t.Parallel()
	e := served(t)
	runs, errs := make([]*client.Run[string], 50), make([]error, 50)
	var racers sync.WaitGroup
	for i := range runs {
		racers.Go(func() { runs[i], errs[i] = client.Start(e.Ctx, e.Client, echo, strconv.Itoa(i), client.WithID("race")) })
	}
	racers.Wait()

	var winners []string
	for i, err := range errs {
		if !errors.Is(err, client.ErrExists) {
			require.NoError(t, err)
			assert.True(t, runs[i].Decided)
			winners = append(winners, strconv.Itoa(i))
		}
	}
	assert.Equal(t, []string{resultOf(e, echo, "race")}, winners)
	assert.Len(t, testenv.OfType(e.History("race"), events.ExecutionStarted), 1)
	assert.Empty(t, untilRejected(e, 0), "each loser was told")
}

func TestOnlyAFinishedIDIsReusedAndOnlyByChoice(t *testing.T) {
	t.Parallel()
	e := served(t)
	old := testenv.Start(e, collect, 0, client.WithID("id"))
	_, err := client.Start(e.Ctx, e.Client, echo, "new", client.WithID("id"), client.WithReuse())
	require.ErrorIs(t, err, client.ErrExists)

	finished(e, collect, "id")
	_, err = client.Start(e.Ctx, e.Client, echo, "new", client.WithID("id"))
	require.ErrorIs(t, err, client.ErrExists)

	output, err := testenv.Call(e, echo, "new", client.WithID("id"), client.WithReuse())
	require.NoError(t, err)
	assert.Equal(t, "new", output)
	assert.Empty(t, testenv.OfType(e.History("id"), events.EventRaised))
	// The old run's starter was told of its end if that came promptly. It is never given the new run's.
	if status, err := old.Wait(e.Ctx); err == nil {
		assert.Equal(t, collect.Name(), status.Name)
	} else {
		assert.ErrorIs(t, err, client.ErrExists)
	}
}

func TestNothingOfAnOldRunTouchesTheRunThatReusesItsID(t *testing.T) {
	t.Parallel()
	step, flow := durable.NewActivity[string, string]("step"), durable.NewOrchestration[string, string]("flow")
	started, oldReturned := make(chan struct{}, 2), make(chan struct{})
	release := map[string]chan struct{}{"old": make(chan struct{}), "new": make(chan struct{})}
	e := served(t,
		step.Bind(func(_ context.Context, run string) (string, error) {
			started <- struct{}{}
			if <-release[run]; run == "old" {
				close(oldReturned)
			}
			return run, nil
		}),
		flow.Bind(func(ctx *durable.Context, run string) (string, error) {
			result, stepErr := step.Call(ctx, run)
			text, noteErr := note.Wait(ctx)
			return result + " " + text, errors.Join(stepErr, noteErr)
		}))
	testenv.Start(e, flow, "old", client.WithID("id"))
	receive(e, "the old step runs", started)
	raise(e, "id", note, "old", client.WithKey("key"))
	_, err := e.Client.Terminate(e.Ctx, "id", "")
	require.NoError(t, err)

	run := testenv.Start(e, flow, "new", client.WithID("id"), client.WithReuse())
	receive(e, "the new step runs", started)
	close(release["old"])
	receive(e, "the old step returns", oldReturned)
	raise(e, "id", note, "new", client.WithKey("key"))
	close(release["new"])

	output, err := run.Result(e.Ctx)
	require.NoError(t, err)
	assert.Equal(t, "new new", output)
}

func TestAwkwardIDsWorkThroughTheClient(t *testing.T) {
	t.Parallel()
	e := served(t)
	ids := []string{
		"a", "a.b", "a.*", "*", ">", "a.>", ".", "..", "two words", " padded ", "a/b/../c", "50%", "%41", "A", "a%2Eb",
		"東京", "مرحبا", "🚀", "line\r\nbreak", "nul\x00", `"quoted"\`, strings.Repeat("x", 256), strings.Repeat("é", 128),
	}
	for _, id := range ids {
		testenv.Start(e, collect, 1, client.WithID(id))
		raise(e, id, note, id)
	}
	for _, id := range ids {
		assert.Equal(t, []string{id}, finished(e, collect, id))
		assert.Equal(t, id, statusOf(e, id).ID)
		assert.Equal(t, id, e.History(id)[0].Instance)
	}
	assert.ElementsMatch(t, ids, listIDs(e, client.Filter{}))
}

func TestAnIDTypedInASubjectMeansTheSameInstance(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	typed := map[string]string{"two%20words": "two words", "x%2ey": "x.y", hub.EncodeID(strings.Repeat("é", 128)): strings.Repeat("é", 128)}
	for _, id := range []string{"bob@example.com", "order:1", "a.b", "a.*", "*", ">", "a.>", "a/b", "50%", "a+b", "東京", strings.Repeat("x", 256)} {
		typed[id] = id
	}
	for text, id := range typed {
		publish(e, "start.collect."+text, "1")
		publish(e, "raise."+text+".note", strconv.Quote(id))
		assert.Equal(t, events.Pending, statusOf(e, id).Phase)
	}
	startOrchestrator(e)
	for _, id := range typed {
		assert.Equal(t, []string{id}, finished(e, collect, id))
	}
	assert.Len(t, listIDs(e, client.Filter{}), len(typed))
}

func TestEveryFormOfBodyStartsAnInstance(t *testing.T) {
	t.Parallel()
	e := served(t)
	for id, form := range map[string]struct {
		body    string
		headers []string
	}{
		"plain":                   {body: `"Tokyo"`},
		"plain-bom-crlf":          {body: "\ufeff\"Tokyo\"\r\n"},
		"plain-text":              {"Tokyo", []string{"Content-Type", "text/plain; charset=utf-8"}},
		"structured":              {body: cloudEvent("1", `"data":"Tokyo"`)},
		"structured-bom-crlf":     {body: "\ufeff" + cloudEvent("2", "\r\n"+`"data":"Tokyo"`) + "\r\n"},
		"structured-labelled":     {cloudEvent("3", `"data":"Tokyo"`), []string{"CONTENT-TYPE", "Application/CloudEvents+JSON; charset=utf-8"}},
		"structured-base64":       {body: cloudEvent("4", `"data_base64":"IlRva3lvIg=="`)},
		"structured-text":         {body: cloudEvent("5", `"datacontenttype":"text/plain"`, `"data":"Tokyo"`)},
		"structured-charset":      {body: cloudEvent("6", `"data":"Tokyo"`, `"datacontenttype":"application/json; charset=utf-8"`)},
		"structured-vendor":       {body: cloudEvent("7", `"datacontenttype":"application/vnd.city+json"`, `"data":"Tokyo"`)},
		"structured-null-subject": {body: cloudEvent("8", `"subject":null`, `"data":"Tokyo"`)},
		"structured-data-first":   {body: `{"data":"Tokyo","id":"9","source":"/test","type":"t","specversion":"1.0"}`},
		"binary":                  {`"Tokyo"`, binaryHeaders("10")},
		"binary-text":             {"Tokyo", binaryHeaders("11", "ce-datacontenttype", "text/plain")},
		"binary-any-case":         {`"Tokyo"`, []string{"CE-SpecVersion", "1.0", "Ce-Type", "t", "CE-SOURCE", "/test", "Ce-Id", "12"}},
	} {
		publish(e, "start.echo."+id, form.body, form.headers...)
		output, err := client.Attach(e.Client, echo, id).Result(e.Ctx)
		assert.NoError(t, err, id)
		assert.Equal(t, "Tokyo", output, id)
	}
	publish(e, "start.echo.empty", "")
	assert.Empty(t, resultOf(e, echo, "empty"))
}

func TestTheClientsInputIsNeverTakenForACloudEvent(t *testing.T) {
	t.Parallel()
	type envelope struct {
		SpecVersion string `json:"specversion"`
	}
	relay, arrived := durable.NewOrchestration[envelope, string]("relay"), durable.NewEvent[envelope]("arrived")
	e := served(t, relay.Bind(func(ctx *durable.Context, input envelope) (string, error) {
		data, err := arrived.Wait(ctx)
		return input.SpecVersion + data.SpecVersion, err
	}))
	run := testenv.Start(e, relay, envelope{"a"})
	raise(e, run.ID, arrived, envelope{"b"})
	assert.Equal(t, "ab", resultOf(e, relay, run.ID))
}

func TestTheIDComesFromTheCloudEventsSubject(t *testing.T) {
	t.Parallel()
	e := served(t)
	publish(e, "start.echo", cloudEvent("1", `"subject":"order 50%41"`, `"data":"structured"`))
	publish(e, "start.echo", `"binary"`, binaryHeaders("2", "ce-subject", "order%202")...)
	publish(e, "start.echo.named", cloudEvent("3", `"subject":"overruled"`, `"data":"named"`))

	assert.Equal(t, "structured", resultOf(e, echo, "order 50%41"))
	assert.Equal(t, "binary", resultOf(e, echo, "order 2"))
	assert.Equal(t, "named", resultOf(e, echo, "named"))
	assert.Len(t, listIDs(e, client.Filter{}), 3)
}

func TestARepeatedCloudEventMakesNoSecondInstance(t *testing.T) {
	t.Parallel()
	e := served(t)
	for range 2 {
		publish(e, "start.echo", cloudEvent("same", `"data":"once"`))
		publish(e, "start.echo", `"once"`, binaryHeaders("same")...)
		publish(e, "start.echo.named", cloudEvent("named", `"data":"once"`))
		publish(e, "start.echo", `"plain, so not a repeat"`)
	}
	e.Until("all have completed", func() bool {
		return len(listIDs(e, client.Filter{Status: events.Pending})) == 0 && len(listIDs(e, client.Filter{Status: events.Completed})) >= 4
	})
	assert.Len(t, listIDs(e, client.Filter{}), 4)
	assert.Empty(t, untilRejected(e, 0))
}

func TestABareStartOfAnIDThatExistsIsRejected(t *testing.T) {
	t.Parallel()
	e := served(t)
	publish(e, "start.echo.id", `"first"`)
	publish(e, "start.echo.id", `"second"`)

	rejection := untilRejected(e, 1)[0]
	assert.Equal(t, fmt.Sprintf("instance %q exists", "id"), rejection.Reason)
	assert.Equal(t, `"second"`, rejection.Body)
	assert.Equal(t, "first", resultOf(e, echo, "id"))
}

func TestALimitedListIsTheTopOfTheWholeList(t *testing.T) {
	t.Parallel()
	e := served(t)
	testenv.Start(e, collect, 0, client.WithID("old"))
	for range 60 {
		_, err := testenv.Call(e, echo, "x")
		require.NoError(t, err)
	}
	finished(e, collect, "old") // its last turn is the newest, and its start the oldest
	for _, filter := range []client.Filter{{}, {Name: collect.Name()}} {
		whole, err := e.Client.List(e.Ctx, filter)
		require.NoError(t, err)
		filter.Limit = 1
		top, err := e.Client.List(e.Ctx, filter)
		require.NoError(t, err)
		assert.Equal(t, whole[:1], top)
	}
}
