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
	assert.Contains(t, get(t, at.UI), "export NATS_URL="+at.Server)
	testproc.Command(t, "durajet", "start", "hello", `"Tokyo"`, "--id", "kept", "--wait", "--server", at.Server).Expect(0)
	require.NoError(t, first.Process.Signal(syscall.SIGINT))
	first.Expect(0)

	_, at = startDev(t, "--no-samples", "--data", filepath.Join(first.Dir, ".durajet"))
	assert.Contains(t, testproc.Command(t, "durajet", "status", "kept", "--server", at.Server).Expect(0).Printed(), "Hello, Tokyo!")
	assert.Contains(t, testproc.Command(t, "durajet", "start", "hello", "--server", at.Server).Expect(0).Printed(), "not yet decided")
}

func TestDevSaysWhatIsInUse(t *testing.T) {
	t.Parallel()
	first, at := startDev(t, "--no-samples")
	assert.Regexp(t, "already in use.*--port", dev(t, "--port", strings.TrimPrefix(at.Server, "nats://127.0.0.1:")).Expect(1).Printed())
	assert.Regexp(t, "already in use.*--ui", dev(t, "--ui", strings.TrimPrefix(at.UI, "http://")).Expect(1).Printed())
	assert.Contains(t, dev(t, "--data", filepath.Join(first.Dir, ".durajet")).Expect(1).Printed(), "in use by another server")
	assert.Contains(t, testproc.Command(t, "durajet", "list", "--server", at.Server).Expect(1).Printed(), "has no hub yet")
}
