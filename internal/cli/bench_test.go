package cli_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/client"
)

func TestBenchOnAThrowawayServer(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	p := testproc.Command(t, "durajet", "bench", "fan100-local", "--in-flight", "2", "--duration", "50ms", "--json")
	result := printed[map[string]any](t, p.With("TMPDIR="+temporary).Expect(0))

	assert.Subset(t, result, map[string]any{"workload": "fan100-local", "inFlight": 2.0, "unit": "activities"})
	for _, figure := range []string{"perSecond", "p50Ms", "p99Ms"} {
		assert.Greater(t, result[figure], 0.0, figure)
	}
	assert.Contains(t, p.Err.String(), "workflows done")
	assert.Contains(t, p.Err.String(), temporary)
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestBenchRemovesItsHub(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	hubs := func() []string {
		names, err := client.Hubs(e.Ctx, e.Conn)
		require.NoError(t, err)
		return names
	}
	finished := testproc.Command(t, "durajet", "bench", "timers", "--count", "3", "--duration", "50ms", "--server", e.URL()).Expect(0)
	assert.Regexp(t, `(?s)3 results.*timers/s.*when a timer is due`, finished.Out.String())
	assert.Equal(t, []string{testenv.Hub}, hubs())

	interrupted := durajet(e, "bench", "seq5", "--in-flight", "4", "--duration", "1h").Begin()
	interrupted.UntilPrinted("workflows done")
	assert.Len(t, hubs(), 2)
	require.NoError(t, interrupted.Process.Signal(os.Interrupt))
	assert.Contains(t, interrupted.Expect(1).Err.String(), "interrupted")
	assert.Empty(t, interrupted.Out.String())
	assert.Equal(t, []string{testenv.Hub}, hubs())
}

func TestBenchRefusesWhatItWouldIgnore(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"choose from seq5":          {"seq6"},
		"takes --count":             {"burst", "--in-flight", "5"},
		"takes --in-flight":         {"seq5", "--count", "5"},
		"takes no --duration":       {"burst", "--duration", "1s"},
		"takes no --hub":            {"seq5", "--hub", "shop"},
		"--in-flight must be above": {"seq5", "--in-flight", "0"},
		"--duration must be above":  {"seq5", "--duration", "0s"},
	} {
		p := testproc.Command(t, "durajet", append([]string{"bench"}, args...)...)
		assert.Contains(t, p.Expect(1).Err.String(), want)
	}
}
