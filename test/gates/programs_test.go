// Package gates_test tries limits and breakers against an HTTP server, on a hub whose orchestrators and workers are processes.
package gates_test

import (
	"context"
	"errors"
	"flag"
	"net/http"
	"testing"
	"time"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // the tests mostly wait
	testproc.Main(m, map[string]func(){
		"orchestrator": func() { orchestrator.Main(testenv.Hub, job.Bind(runJob), bystander.Bind(echo.Call)) },
		"worker": func() {
			worker.Main(testenv.Hub, get.Bind(runGet), echo.Bind(func(_ context.Context, n int) (int, error) { return n, nil }))
		},
	})
}

var (
	get       = durable.NewActivity[string, struct{}]("get")
	job       = durable.NewOrchestration[order, struct{}]("job")
	echo      = durable.NewActivity[int, int]("echo")
	bystander = durable.NewOrchestration[int, int]("bystander")
)

// order says what a job gets, and how.
type order struct {
	URL     string
	Retry   *retry.Policy
	Breaker *durable.Breaker
	Limit   durable.Limit
}

func runJob(ctx *durable.Context, o order) (struct{}, error) {
	call := get.WithLimit(o.Limit)
	if o.Retry != nil {
		call = call.WithRetry(*o.Retry)
	}
	if o.Breaker != nil {
		call = call.WithBreaker(*o.Breaker)
	}
	return call.Call(ctx, o.URL)
}

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: worker.DefaultConcurrency}, Timeout: time.Minute}

func runGet(ctx context.Context, url string) (none struct{}, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return none, err
	}
	request.Header.Set(processHeader, process)
	response, err := web.Do(request)
	if err != nil {
		return none, err
	}
	if err = response.Body.Close(); response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return none, err
}
