package client_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
)

func TestEventsAreKeptUntilTheirWaitWhateverTheirLetterCase(t *testing.T) {
	t.Parallel()
	e := served(t)
	testenv.Start(e, collect, 3, client.WithID("id"))
	raise(e, "id", note, "a")
	publish(e, "raise.id.NOTE", `"b"`)
	_, err := e.Client.RaiseJSON(e.Ctx, "id", "Note", json.RawMessage(`"c"`))
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, finished(e, collect, "id"))
}

func TestEventsKeepTheirSendersOrder(t *testing.T) {
	t.Parallel()
	const senders, each = 4, 50
	e := served(t)
	testenv.Start(e, collect, senders*each, client.WithID("id"))
	sent := make([][]string, senders)
	var group sync.WaitGroup
	for sender := range senders {
		group.Go(func() {
			for i := range each {
				text := fmt.Sprint(sender, "-", i)
				sent[sender] = append(sent[sender], text)
				if i%5 == 4 {
					_, err := client.Raise(e.Ctx, e.Client, "id", note, text)
					assert.NoError(t, err)
				} else {
					assert.NoError(t, e.Conn.Publish(prefix+"raise.id.note", []byte(strconv.Quote(text))))
				}
			}
		})
	}
	group.Wait()

	received := finished(e, collect, "id")
	for sender := range senders {
		others := func(text string) bool { return !strings.HasPrefix(text, strconv.Itoa(sender)) }
		assert.Equal(t, sent[sender], slices.DeleteFunc(slices.Clone(received), others))
	}
}

func TestARepeatedEventIsDeliveredOnceAcrossContinueAsNew(t *testing.T) {
	t.Parallel()
	e := served(t)
	testenv.Start(e, counter, 0, client.WithID("id"))
	for range 3 {
		publish(e, "raise.id.add", cloudEvent("same", `"data":1`))
		publish(e, "raise.id.add", "1", binaryHeaders("same")...)
		publish(e, "raise.id.add", `{"specversion":"1.0","type":"t","source":"/other","id":"same","data":10}`)
		raise(e, "id", add, 100, client.WithKey("key"))
		publish(e, "raise.id.add", "100", "durajet-key", "key")
		raise(e, "id", add, 1000, client.WithKey("any text:\r\n東京 50%"))
	}
	assert.Equal(t, 1111, finished(e, counter, "id"))

	_, err := client.Raise(e.Ctx, e.Client, "id", add, 100, client.WithKey("key"))
	assert.NoError(t, err, "a repeat of what was delivered succeeds, even after the end")
}

func TestUnreadEventsShowInTheStatus(t *testing.T) {
	t.Parallel()
	e := served(t)
	testenv.Start(e, collect, 1, client.WithID("id"))
	for range 3 {
		raise(e, "id", note, "")
	}
	raise(e, "id", add, 1)
	status := statusOf(e, "id")
	assert.Equal(t, map[string]int{"note": 3, "add": 1}, status.Unread)
	require.Len(t, status.WaitingOn, 1)
	assert.Equal(t, "finish", status.WaitingOn[0].Name)

	finished(e, collect, "id")
	assert.Equal(t, map[string]int{"note": 2, "add": 1}, statusOf(e, "id").Unread)
}

func TestAnEventOfTheWrongShapeFailsItsWait(t *testing.T) {
	t.Parallel()
	e := served(t)
	run := testenv.Start(e, counter, 0, client.WithID("id"))
	publish(e, "raise.id.add", `"one"`)
	_, err := run.Result(e.Ctx)
	require.ErrorIs(t, err, durable.ErrBadPayload)
	assert.ErrorContains(t, err, "event add")
}

func TestRaisingToAnUnknownOrFinishedInstanceIsRefused(t *testing.T) {
	t.Parallel()
	e := served(t)
	_, err := testenv.Call(e, echo, "", client.WithID("over"))
	require.NoError(t, err)
	_, err = client.Raise(e.Ctx, e.Client, "over", note, "")
	require.ErrorIs(t, err, client.ErrFinished)
	_, err = client.Raise(e.Ctx, e.Client, "nobody", note, "")
	require.ErrorIs(t, err, client.ErrNotFound)

	publish(e, "raise.over.note", `""`)
	publish(e, "raise.nobody.note", `""`)
	rejections := untilRejected(e, 2)
	require.Len(t, rejections, 2)
	assert.Contains(t, rejections[0].Reason, `"over" has finished`)
	assert.Contains(t, rejections[1].Reason, `"nobody" does not exist`)
}

func TestABareRaiseRightAfterItsStartIsNotLost(t *testing.T) {
	t.Parallel()
	e := served(t)
	for i := range 50 {
		id := strconv.Itoa(i)
		require.NoError(t, e.Conn.Publish(prefix+"start.collect."+id, []byte("1")))
		require.NoError(t, e.Conn.Publish(prefix+"raise."+id+".note", []byte(strconv.Quote(id))))
	}
	for i := range 50 {
		assert.Equal(t, []string{strconv.Itoa(i)}, finished(e, collect, strconv.Itoa(i)))
	}
}

func TestABareRaiseSecondsBeforeItsStartIsNotLost(t *testing.T) {
	t.Parallel()
	pause := durable.NewOrchestration[time.Duration, bool]("pause")
	e := served(t, pause.Bind(func(ctx *durable.Context, d time.Duration) (bool, error) { return true, ctx.Sleep(d) }))
	_, err := testenv.Call(e, pause, 0)
	require.NoError(t, err)
	for _, id := range []string{"bare", "client"} {
		publish(e, "raise."+id+".note", `"a"`)
		publish(e, "raise."+id+".note", `"b"`)
	}
	_, err = testenv.Call(e, pause, 2*time.Second)
	require.NoError(t, err)

	publish(e, "start.collect.bare", "2")
	testenv.Start(e, collect, 2, client.WithID("client"))
	assert.Equal(t, []string{"a", "b"}, finished(e, collect, "bare"))
	assert.Equal(t, []string{"a", "b"}, finished(e, collect, "client"))
}

func TestACounterThatContinuesAsNewCountsAThousandEvents(t *testing.T) {
	t.Parallel()
	e := served(t)
	testenv.Start(e, counter, 0, client.WithID("id"))
	for range 2 { // the second thousand are repeats
		for i := 1; i <= 1000; i++ {
			body := cloudEvent(strconv.Itoa(i), `"data":`+strconv.Itoa(i))
			if i%100 == 0 { // each costs an fsync, so a burst ends with one that waits for the disk
				publish(e, "raise.id.add", body)
			} else {
				require.NoError(t, e.Conn.Publish(prefix+"raise.id.add", []byte(body)))
			}
		}
	}
	assert.Equal(t, 500_500, finished(e, counter, "id"))
	assert.Less(t, len(e.History("id")), 1000, "earlier runs are discarded")
}
