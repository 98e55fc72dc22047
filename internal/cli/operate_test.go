package cli_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/internal/doctor"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
)

const patientlyFlaky = `{"failures": 2, "retry": {"firstInterval": "1h", "maxAttempts": 5}}`

func TestRetriesOneByOneAndInBulk(t *testing.T) {
	e := serve(t)
	for _, id := range []string{"a", "b", "c"} {
		startAs(e, "flaky", patientlyFlaky, id)
		e.UntilRecorded(id, events.TimerCreated, 1)
	}
	following := durajet(e, "history", "a", "--follow").Begin()
	following.UntilPrinted("TimerCreated")
	durajet(e, "retry", "now", "a").Expect(0)
	e.UntilRecorded("a", events.TimerCreated, 2)
	assert.Regexp(t, `waiting; failed attempts: 2`, durajet(e, "status", "a").Expect(0).Out.String())
	assert.Regexp(t, `activity .*░[·░]*░·* +running .*2 attempts, due in (1h|5\dm)`, durajet(e, "timeline", "a").Expect(0).Out.String())

	durajet(e, "retry", "give-up", "b").Expect(0)
	assert.Contains(t, durajet(e, "wait", "b").Expect(1).Out.String(), "an operator gave up")
	assert.Contains(t, durajet(e, "retry", "supply", "c", "--result", `"text"`).Expect(1).Err.String(), "cannot unmarshal string")
	assert.Contains(t, durajet(e, "retry", "supply", "c", "--result", "").Expect(1).Err.String(), "it is empty")
	assert.Zero(t, printed[bulk.Report](t, durajet(e, "retry", "now", "--error", "no such text", "-y", "--json").Expect(0)).Matched)
	assert.Equal(t, 2, printed[bulk.Report](t, durajet(e, "retry", "pause", "--all", "-y", "--json").Expect(0)).Done)
	assert.Equal(t, "[]\n", durajet(e, "timer", "list", "--json").Expect(0).Out.String())
	assert.Equal(t, 2, printed[bulk.Report](t, durajet(e, "retry", "now", "--name", "flaky", "-y", "--json").Expect(0)).Done)
	assert.Zero(t, following.End())
	assert.Contains(t, following.Out.String(), "ExecutionCompleted")
}

func TestTimersAreListedMovedFiredAndCancelled(t *testing.T) {
	e := serve(t)
	startAs(e, "sleep", `{"for":"1h"}`, "a")
	startAs(e, "sleep", `{"for":"2h"}`, "b")
	list := func(args ...string) []events.Timer {
		return printed[[]events.Timer](t, durajet(e, append([]string{"timer", "list", "--json"}, args...)...).Expect(0))
	}
	timer := list("a")[0]
	durajet(e, "timer", "move", "a", timer.ID, "2999-01-01 09:00+09:00").Expect(0)
	timer.FireAt = time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)
	all := list()
	require.Len(t, all, 2)
	assert.Equal(t, timer, all[1])
	durajet(e, "timer", "fire", "a", timer.ID).Expect(0)
	durajet(e, "wait", "a").Expect(0)
	durajet(e, "timer", "cancel", "b", all[0].ID).Expect(0)
	assert.Contains(t, durajet(e, "wait", "b").Expect(1).Out.String(), "cancelled")
	assert.Empty(t, list())
	durajet(e, "timer", "lsit").Expect(1)
}

func TestSchedulesArePreviewedWithNoServer(t *testing.T) {
	t.Parallel()
	next := func(args ...string) *testproc.Process {
		return testproc.Command(t, "durajet", append([]string{"schedule", "next", "--json"}, args...)...)
	}
	assert.JSONEq(t, `["2027-03-13T02:30:00-05:00","2027-03-14T03:00:00-04:00","2027-03-15T02:30:00-04:00"]`,
		next("30 2 * * *", "--tz", "America/New_York", "--after", "2027-03-13T05:00:00Z", "--count", "3").Expect(0).Out.String())
	assert.Contains(t, next("61 * * * *").Expect(1).Err.String(), `"61 * * * *"`)
	assert.Contains(t, next("* * * * *", "--tz", "Mars/Olympus").Expect(1).Err.String(), `"Mars/Olympus"`)
}

func TestTheDoctorFindsEachProblem(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	levels := func(code int, args ...string) map[string]doctor.Level {
		found := map[string]doctor.Level{}
		for _, f := range printed[[]doctor.Finding](t, durajet(e, append([]string{"doctor", "--json"}, args...)...).Expect(code)) {
			found[f.Check] = f.Level
		}
		return found
	}
	assert.Equal(t, doctor.Problem, levels(1)["orchestrators"])
	e.Orchestrator(orchestrator.Config{}, bindings()...)
	assert.Equal(t, doctor.OK, levels(0)["fsync"], "the embedded server can be asked")
	assert.Equal(t, doctor.Unknown, levels(0, "--monitor", "not a URL")["fsync"])

	for sync, level := range map[bool]doctor.Level{true: doctor.OK, false: doctor.Problem} {
		assert.Equal(t, level, levels(map[bool]int{false: 1}[sync], "--monitor", monitorOf(t, sync))["fsync"])
	}
	startAs(e, "hello", `"x"`, "unserved")
	startAs(e, "helo", `"x"`, "blocked")
	_, _ = e.Client.StartJSON(e.Ctx, "hello", []byte("1"))
	found := levels(1)
	assert.Equal(t, []doctor.Level{doctor.Problem, doctor.Problem, doctor.Warning}, []doctor.Level{found["activities"], found["blocked"], found["rejected"]})
	e.StopServer()
	assert.Equal(t, map[string]doctor.Level{"connection": doctor.Problem}, levels(1))
	e.StartServer()
}

// monitorOf starts a server, and returns the address of its monitoring port.
func monitorOf(t *testing.T, sync bool) string {
	s, err := server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), SyncAlways: sync, NoSigs: true})
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	monitor := httptest.NewServer(http.HandlerFunc(s.HandleVarz))
	t.Cleanup(monitor.Close)
	return strings.TrimPrefix(monitor.URL, "http://")
}
