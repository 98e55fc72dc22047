package gates_test

import (
	"context"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/client"
)

var full = flag.Bool("full", false, "run at full size, one test at a time, and hold the figures to their targets")

// sized is the size of a test that is cheap unless -full is given.
func sized[T any](cheap, whole T) T {
	if *full {
		return whole
	}
	return cheap
}

// processHeader tells the server which worker calls.
const processHeader = "Process"

var process = strconv.Itoa(os.Getpid())

type fleet struct {
	*testenv.Env
	life time.Duration
}

func share(t *testing.T) {
	if !*full {
		t.Parallel()
	}
}

func newFleet(t *testing.T) fleet {
	f := fleet{testenv.New(t), sized(2*time.Minute, 10*time.Minute)}
	ctx, cancel := context.WithTimeout(t.Context(), f.life)
	t.Cleanup(cancel)
	f.Ctx = ctx
	return f
}

func (f fleet) launch(program string, count int) (processes []*testproc.Process) {
	for range count {
		processes = append(processes, testproc.Lasting(f.T, f.life, program).With("NATS_URL="+f.URL()).Begin())
	}
	for _, p := range processes {
		p.UntilPrinted("ready")
	}
	return processes
}

func (f fleet) kill(p *testproc.Process) { require.NoError(f.T, p.Process.Kill()) }

func (f fleet) serve(handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	f.T.Cleanup(server.Close)
	return server.URL
}

func (f fleet) start(count int, o order) []*client.Run[struct{}] {
	runs := make([]*client.Run[struct{}], count)
	require.NoError(f.T, load.Each(f.Ctx, count, 256, func(ctx context.Context, i int) (err error) {
		runs[i], err = client.Start(ctx, f.Client, job, o)
		return err
	}))
	return runs
}

func (f fleet) complete(runs []*client.Run[struct{}]) {
	require.NoError(f.T, load.Each(f.Ctx, len(runs), 64, func(ctx context.Context, i int) error {
		_, err := runs[i].Result(ctx)
		return err
	}))
}
