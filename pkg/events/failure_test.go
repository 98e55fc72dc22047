package events_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

type statusError struct {
	Code   int
	hidden string
}

func (e *statusError) Error() string { return fmt.Sprint("status ", e.Code, e.hidden) }

type lookalikeError struct{ Code int }

func (e lookalikeError) Error() string { return "lookalike" }

type constantError string

func (e constantError) Error() string { return string(e) }

// everywhere checks err's failure as it is live, on replay, and after passing through a child's failure.
func everywhere(t *testing.T, err error, check func(error)) {
	t.Helper()
	live := events.NewFailure(fmt.Errorf("wrapped: %w", err))
	check(live)
	check(stored(t, live))
	check(stored(t, events.NewFailure(&durable.CallError{Name: "child", Cause: stored(t, live)})))
}

func stored(t *testing.T, failure *events.Failure) *events.Failure {
	t.Helper()
	return roundTrip(t, &events.Event{Type: events.TaskFailed, Run: "run", Position: 1, Data: events.Data{Failure: failure}}).Failure
}

// The context errors and io.EOF are among those that survive a trip through a history.
func TestSentinelsMatchThemselvesAndNoOther(t *testing.T) {
	sentinels := []error{
		context.Canceled, context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF,
		fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, errors.ErrUnsupported,
		durable.NewError("a", "same text"), durable.NewError("b", "same text"), errors.New("same text"),
		errors.New(strings.Repeat("long", 50) + "1"), errors.New(strings.Repeat("long", 50) + "2"),
		constantError("a"), constantError("b"), syscall.ECONNRESET, syscall.EPIPE,
	}
	for i, sentinel := range sentinels {
		everywhere(t, sentinel, func(err error) {
			for k, target := range sentinels {
				assert.Equal(t, i == k, errors.Is(err, target), "%v against %v", sentinel, target)
			}
		})
	}
}

func TestJoinedErrorsAllMatch(t *testing.T) {
	parts := []error{io.EOF, constantError("a"), constantError("b"), syscall.ECONNRESET, syscall.EPIPE}

	everywhere(t, errors.Join(parts...), func(err error) {
		for _, part := range parts {
			assert.ErrorIs(t, err, part)
		}
	})
}

func TestKindMatchesAfterTheMessageIsReworded(t *testing.T) {
	everywhere(t, durable.NewError("declined", "old words"), func(err error) {
		assert.ErrorIs(t, err, durable.NewError("declined", "new words"))
	})
}

func TestTypedErrorKeepsItsExportedFieldsAndMatchesNoLookalike(t *testing.T) {
	everywhere(t, &statusError{Code: 503, hidden: "x"}, func(err error) {
		status, _ := errors.AsType[*statusError](err)
		assert.Equal(t, &statusError{Code: 503}, status)
		assert.NotErrorAs(t, err, new(lookalikeError))
		assert.NotErrorAs(t, err, new(net.Error))
	})
	everywhere(t, lookalikeError{404}, func(err error) {
		lookalike, _ := errors.AsType[lookalikeError](err)
		assert.Equal(t, 404, lookalike.Code)
		assert.NotErrorAs(t, err, new(*statusError))
	})
}

func TestMissingFileIsErrNotExistAndAPathError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing")
	_, missing := os.Stat(path)

	everywhere(t, missing, func(err error) {
		var pathError *fs.PathError
		require.ErrorAs(t, err, &pathError)
		assert.Equal(t, path, pathError.Path)
		assert.ErrorIs(t, pathError, fs.ErrNotExist)
	})
}

func TestNetworkErrorKeepsItsTimeoutHoweverItIsReached(t *testing.T) {
	for timedOut, cause := range map[bool]error{true: os.ErrDeadlineExceeded, false: syscall.ECONNREFUSED} {
		original := &url.Error{Op: "Get", URL: "/", Err: &net.OpError{Op: "dial", Net: "tcp", Err: cause}}

		everywhere(t, original, func(err error) {
			var network net.Error
			require.ErrorAs(t, err, &network)
			assert.Equal(t, timedOut, network.Timeout())

			var request *url.Error
			require.ErrorAs(t, err, &request)
			assert.Equal(t, timedOut, request.Timeout())

			assert.ErrorAs(t, events.NewFailure(network), new(*net.OpError), "returning what As found keeps the chain")
		})
	}
}

func TestHugeErrorStaysSmallAndKeepsItsKind(t *testing.T) {
	kind := durable.NewError("huge", "huge")
	errs := []error{kind, constantError(strings.Repeat("\x00", 100_000))}
	for i := range 1000 {
		errs = append(errs, errors.New(fmt.Sprint("error ", i)))
	}

	failure := events.NewFailure(errors.Join(errs...))
	encoded, err := events.EncodePayload(failure)

	require.NoError(t, err)
	assert.Less(t, len(encoded), 48<<10)
	assert.ErrorIs(t, failure, kind)
}
