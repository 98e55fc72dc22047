package events_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/pkg/events"
)

func FuzzABatchThatIsReadCanBeWrittenAndReadAgain(f *testing.F) {
	for _, data := range []string{
		`{"name":"greet","input":{"a":1,"a":"\ud800"},"attempt":2,"call":2,"timeout":"1m30s","startBy":"2030-01-01T00:00:00.5+09:00"}`,
		`{"ref":2,"failure":{"message":"no","retryAfter":"1s","chain":[{"kind":"k"},{"type":"t","data":{"Code":1}}]}}`,
		`{"parent":{"instance":"p","run":"r","position":2},"lineage":{"firstRun":"r","keys":["k"]},"carried":[{"name":"e"}]}`,
		`{"block":{"reason":"r","position":2},"unseen":1,"unread":{"b":1,"a":2},"tags":{"a":"b"},"output":null}`,
		`null`,
	} {
		f.Add([]byte(`[{"type":"durajet.TaskScheduled","id":"run.1","subject":"a","time":"2030-01-01T00:00:00Z","data":` + data + `}]`))
	}
	f.Add([]byte(`[null]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		batch, err := events.DecodeBatch(text)
		if err != nil {
			return
		}
		written, err := events.EncodeBatch(batch)
		require.NoError(t, err)
		require.True(t, json.Valid(written))
		again, err := events.DecodeBatch(written)
		require.NoError(t, err)
		rewritten, err := events.EncodeBatch(again)
		require.NoError(t, err)
		require.Equal(t, string(written), string(rewritten))
	})
}

func FuzzAnEventIDHasOneSpelling(f *testing.F) {
	for _, id := range []string{"run.1", "run.0", "run.01", "run.+1", "a.b.1", ".1", "run.99999999999999999999"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if run, position, err := events.ParseID(id); err == nil {
			require.Equal(t, id, events.ID(run, position))
		} else {
			require.Less(t, len(err.Error()), 4<<10)
		}
	})
}

func FuzzAPayloadThatIsAcceptedFitsAHistoryHoweverItWasSaved(f *testing.F) {
	for _, text := range []string{`{"a": [1, "é"]}`, `"\ud800"`, `1e999`, `{"a":1,"a":2}`, "\"\xff\"", `{`, ``, strings.Repeat("[", 1001) + strings.Repeat("]", 1001)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		payload, err := events.CleanPayload([]byte(text))
		saved, savedErr := events.CleanPayload([]byte("\ufeff" + strings.TrimPrefix(text, "\ufeff") + "\r\n"))
		require.Equal(t, err == nil, savedErr == nil)
		require.Equal(t, payload, saved)
		if payload == nil {
			return
		}
		var compact strings.Builder
		require.NoError(t, json.NewEncoder(&compact).Encode(payload))
		written, err := events.EncodeBatch([]*events.Event{{Run: "run", Position: 1, Data: events.Data{Input: payload}}})
		require.NoError(t, err)
		read, err := events.DecodeBatch(written)
		require.NoError(t, err)
		back, err := json.Marshal(read[0].Input)
		require.NoError(t, err)
		require.Equal(t, compact.String(), string(back)+"\n")
	})
}

// A worker in any language writes failures, and the orchestration's code asks them questions.
func FuzzAFailureFromAnyWorkerAnswersAlikeBeforeAndAfterItIsStored(f *testing.F) {
	f.Add([]byte(`{"message":"no","permanent":true,"retryAfter":"-1h","chain":[{"kind":"io.EOF"},{}]}`))
	f.Add([]byte(`{"network":true,"timedOut":true,"chain":[{"type":"net/url.Error","data":{"Op":"Get","Err":{}}},{"type":"net.OpError","data":7}]}`))
	f.Add([]byte(`{"chain":[{"type":"io/fs.PathError","data":null},{"type":"syscall.Errno","data": 2},{"type":"io/fs.PathError"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		failure, err := codec.Unmarshal[events.Failure](text)
		if err != nil {
			return
		}
		failure = failure.Bounded()
		require.Equal(t, answers(failure), answers(afterStorage(t, failure)))
		wrapped := events.NewFailure(fmt.Errorf("%w", failure)) // as when the orchestration returns it
		require.Equal(t, failure.Permanent, afterStorage(t, wrapped).Permanent)
	})
}

func FuzzAnErrorOfAnyTextIsStoredSmallAndKeepsItsIdentity(f *testing.F) {
	f.Add("no", "outer", uint16(1))
	f.Add("\xff\x00é", "<\u2028>", uint16(5000))
	f.Add("", "", uint16(0))
	f.Add("\xe8a", "", uint16(40))  // short, until it is made UTF-8
	f.Add("\x10", "", uint16(5000)) // JSON spells each in six bytes
	f.Fuzz(func(t *testing.T, text, path string, repeats uint16) {
		sentinel := errors.New(strings.Repeat(text, min(int(repeats), 1<<17/(len(text)+1))))
		failure := afterStorage(t, events.NewFailure(&fs.PathError{Path: path, Err: errors.Join(sentinel, io.EOF)}).WithStack([]byte(sentinel.Error())))

		require.True(t, utf8.ValidString(failure.Message))
		require.ErrorIs(t, failure, io.EOF)
		require.ErrorAs(t, failure, new(*fs.PathError))
		if sentinel.Error() != "" {
			require.ErrorIs(t, failure, sentinel)
		}
		require.NotErrorIs(t, failure, errors.New(sentinel.Error()+"!"))
	})
}

func afterStorage(t *testing.T, failure *events.Failure) *events.Failure {
	text, err := codec.Marshal(failure)
	require.NoError(t, err)
	require.LessOrEqual(t, len(text), 48<<10)
	stored, err := codec.Unmarshal[events.Failure](text)
	require.NoError(t, err)
	return stored
}

func answers(failure error) string {
	said := fmt.Sprint(errors.Is(failure, io.EOF), errors.Is(failure, syscall.ENOENT), errors.Is(failure, errors.New("no")))
	if path, ok := errors.AsType[*fs.PathError](failure); ok {
		said += path.Error()
	}
	if request, ok := errors.AsType[*url.Error](failure); ok {
		said += fmt.Sprint(request.Error(), request.Timeout())
	}
	if network, ok := errors.AsType[net.Error](failure); ok {
		said += fmt.Sprint(network.Timeout())
	}
	return string([]rune(said))
}
