//go:build ci

package pythonworker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func TestALargeInputAndResultGoThroughTheObjectStore(t *testing.T) {
	e := orchestrated(t)
	startWorker(e)
	var text strings.Builder
	for text.Len() < 3<<20 {
		fmt.Fprint(&text, "é", text.Len())
	}

	require.True(t, text.String() == resultOf(e, testenv.Start(e, flow, order{Text: text.String()})), "the text came back changed")
	_, err := testenv.Call(e, flow, order{Text: "too large", Retry: thrice})

	require.ErrorIs(t, err, durable.ErrBadPayload)
	require.ErrorContains(t, err, "64 MiB")
	untilTidy(e)
}

func TestTheNextAttemptReadsSavedProgress(t *testing.T) {
	e := orchestrated(t)
	startWorker(e)

	require.Equal(t, "run 3 after declined", resultOf(e, testenv.Start(e, flow, order{Text: "count", Failures: 2, Retry: thrice})))
	untilTidy(e)
}

func TestAnEncryptedInputIsNotTakenForTheInput(t *testing.T) {
	codec, err := aesgcm.New(make([]byte, aesgcm.KeySize))
	require.NoError(t, err)
	e := orchestrated(t, durable.UseCodec(codec))
	startWorker(e)

	run := testenv.Start(e, flow, order{})

	require.ErrorIs(t, e.UntilRecorded(run.ID, events.TaskFailed, 1)[0].Failure, durable.ErrBadPayload)
}
