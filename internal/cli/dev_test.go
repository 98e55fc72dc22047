package cli_test

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testproc"
)

type addresses struct{ Server, UI string }

func dev(t *testing.T, flags ...string) *testproc.Process {
	return testproc.Command(t, "durajet", append([]string{"dev", "--port", "0", "--ui", "127.0.0.1:0"}, flags...)...)
}

func startDev(t *testing.T, flags ...string) (*testproc.Process, addresses) {
	p := dev(t, append(flags, "--json")...).Begin()
	p.UntilPrinted(`"ui":`)
	return p, printed[addresses](t, p)
}

func get(t *testing.T, url string) string {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func TestDevKeepsItsData(t *testing.T) {
	t.Parallel()
	first, at := startDev(t)
	assert.Equal(t, "ok\n", get(t, at.UI+"/healthz"))
	assert.JSONEq(t, `["demo"]`, get(t, at.UI+"/api/hubs"))
	testproc.Command(t, "durajet", "start", "hello", `"Tokyo"`, "--id", "kept", "--wait", "--server", at.Server).Expect(0)
	assert.Contains(t, get(t, at.UI+"/metrics"), `durajet_attempts_total{activity="greet",hub="demo",outcome="completed"} 1`)
	require.NoError(t, first.Process.Signal(syscall.SIGINT))
	first.Expect(0)

	_, at = startDev(t, "--no-samples", "--data", filepath.Join(first.Dir, ".durajet"))
	assert.Contains(t, testproc.Command(t, "durajet", "status", "kept", "--server", at.Server).Expect(0).Printed(), "Hello, Tokyo!")
	assert.Contains(t, testproc.Command(t, "durajet", "start", "hello", "--server", at.Server).Expect(0).Printed(), "not yet decided")
}

func TestUIServesAnotherServersHubs(t *testing.T) {
	t.Parallel()
	_, at := startDev(t)
	ui := func(flags ...string) *testproc.Process {
		return testproc.Command(t, "durajet", append([]string{"ui", "--server", at.Server, "--ui", "127.0.0.1:0"}, flags...)...)
	}
	assert.Contains(t, ui("--ui-token", "short").Expect(1).Printed(), "at least 16")
	assert.Contains(t, ui("--ui-hosts", "https://durajet.example").Expect(1).Printed(), "no scheme or port")

	p := ui("--json").Begin()
	p.UntilPrinted(`"ui":`)
	link := printed[addresses](t, p).UI
	assert.Contains(t, get(t, link), "<title>Durajet</title>")
	p.Until(func() bool { return strings.Contains(get(t, link+"/api/hubs/demo/overview"), `"indexed":true`) })
	probe := func() *testproc.Process { return ui("--check-health", "--ui", strings.TrimPrefix(link, "http://")) }
	probe().Expect(0)
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	p.Expect(0)
	probe().Expect(1)

	ui().With("DURAJET_UI_HOSTS=Durajet.example").Begin().UntilPrinted("/#token=")
}

func TestDevSaysWhatIsInUse(t *testing.T) {
	t.Parallel()
	first, at := startDev(t, "--no-samples")
	assert.Regexp(t, "already in use.*--port", dev(t, "--port", strings.TrimPrefix(at.Server, "nats://127.0.0.1:")).Expect(1).Printed())
	assert.Regexp(t, "already in use.*--ui", dev(t, "--ui", strings.TrimPrefix(at.UI, "http://")).Expect(1).Printed())
	assert.Contains(t, dev(t, "--data", filepath.Join(first.Dir, ".durajet")).Expect(1).Printed(), "in use by another server")
	assert.Contains(t, testproc.Command(t, "durajet", "list", "--server", at.Server).Expect(1).Printed(), "has no hub yet")
}
