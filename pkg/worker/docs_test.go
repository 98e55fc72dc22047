package worker_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

func strictly[T any](t *testing.T, text string) (value T) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&value), text)
	return value
}

func TestTheProtocolsPageQuotesWhatIsOnTheWire(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/workers.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```json(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, blocks, 5)
	consumer, task, claim, success, failure := blocks[0][1], blocks[1][1], blocks[2][1], blocks[3][1], blocks[4][1]

	e := testenv.New(t)
	e.Worker(worker.Config{}, step.Bind(echo))
	// Creating a consumer that exists succeeds only if the settings are the same.
	_, err = openHub(e).Tasks.CreateConsumer(e.Ctx, strictly[jetstream.ConsumerConfig](t, strings.NewReplacer("greet", "step", "demo", "test").Replace(consumer)))
	require.NoError(t, err)

	scheduled := strictly[*events.Event](t, task)
	written, err := scheduled.MarshalJSON()
	require.NoError(t, err)
	require.JSONEq(t, task, string(written))
	require.Equal(t, scheduled.ID(), strictly[attempt.Claim](t, claim).Task)
	require.JSONEq(t, `"Hello, Tokyo!"`, string(strictly[mail.Result](t, success).Output))
	failed := strictly[mail.Result](t, failure).Failure
	require.ErrorIs(t, failed, durable.NewError("shop.busy", ""))
	require.EqualValues(t, 30*time.Second, failed.Wait)

	for _, known := range []error{durable.ErrCancelled, durable.ErrTooLate, durable.ErrAttemptTimeout, durable.ErrBadPayload, durable.ErrKilledWorker} {
		require.Contains(t, string(page), "| `"+events.NewFailure(known).Chain[0].Kind+"` |")
	}
}
