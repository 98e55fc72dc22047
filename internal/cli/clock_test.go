package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/pkg/events"
)

func TestParkedCallsAreReachedInBulkByActivityAndKindOfError(t *testing.T) {
	e := serve(t)
	for id, input := range map[string]string{"a": `{"failures": 3}`, "b": `{"failures": 9}`} {
		startAs(e, "retry-parked", input, id)
		e.UntilRecorded(id, events.RetryParked, 1)
	}
	done := func(args ...string) int {
		return printed[bulk.Report](t, durajet(e, append([]string{"retry"}, append(args, "-y", "--json")...)...).Expect(0)).Done
	}
	assert.Zero(t, done("give-up", "--activity", "other"))
	assert.Equal(t, 2, done("resume", "--error", "demo.unavailable"))
	durajet(e, "wait", "a").Expect(0)
	e.UntilRecorded("b", events.RetryParked, 2)
	assert.Equal(t, 1, done("supply", "--activity", "unreliable", "--result", `{"attempts": 77}`))
	assert.Contains(t, durajet(e, "wait", "b").Expect(0).Out.String(), "77")
}
