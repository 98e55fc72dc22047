package service_test

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testport"
	"github.com/durajet/durajet/internal/testproc"
)

func scrape(t *testing.T, address, token string) (code int, body string) {
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func untilScraped(t *testing.T, p *testproc.Process, address, token, line string) {
	p.Until(func() bool {
		_, body := scrape(t, address, token)
		return strings.Contains(body, line+"\n")
	})
}

func TestRolesServeMetricsAndExportTraces(t *testing.T) {
	t.Parallel()
	const traceID, token = "0123456789abcdef", "a-token-that-is-long-enough"
	var collected testproc.Output
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/traces" {
			_, _ = collected.Write(must(io.ReadAll(r.Body)))
		}
	}))
	defer collector.Close()
	e, export := testenv.New(t), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL
	o := role(e, "orchestrator", "--health", "127.0.0.1:0").With(export).Begin()
	w := role(e, "worker", "--health", "127.0.0.1:0").With(export, "OTEL_SERVICE_NAME=greeters").Begin()
	page := role(e, "durajet", "ui", "--ui", "127.0.0.1:0").With("DURAJET_UI_TOKEN=" + token).Begin()
	role(e, "durajet", "start", "hello", `"Tokyo"`, "--wait").With("TRACEPARENT=00-" + hex.EncodeToString([]byte(traceID)) + "-00f067aa0ba902b7-01").Expect(0)

	untilScraped(t, o, healthAddress(o), "", `durajet_instances_ended_total{hub="test",orchestration="hello",status="Completed"} 1`)
	untilScraped(t, w, healthAddress(w), "", `durajet_attempts_total{activity="greet",hub="test",outcome="completed"} 1`)
	page.UntilPrinted("The web page is at")
	address := regexp.MustCompile(`http://([^/\s]+)`).FindStringSubmatch(page.Out.String())[1]
	untilScraped(t, page, address, token, `durajet_hub_instances{hub="test",status="Completed"} 1`)
	code, _ := scrape(t, address, "")
	assert.Equal(t, http.StatusUnauthorized, code)

	for _, p := range []*testproc.Process{o, w} {
		require.NoError(t, p.Process.Signal(syscall.SIGTERM))
		p.Expect(0)
	}
	for _, text := range []string{traceID, "turn hello", "activity greet", "durajet-orchestrator", "greeters"} {
		assert.Contains(t, collected.String(), text)
	}
	assert.NotContains(t, collected.String(), "Tokyo")
}

func TestARoleThatWaitsForNATSSaysSoAndAnUnusableExporterDoesNotStopIt(t *testing.T) {
	t.Parallel()
	w := testproc.Command(t, "worker", "--server", testport.FreeAddress(), "--health", "127.0.0.1:0").With("OTEL_TRACES_EXPORTER=zipkin").Begin()
	w.UntilPrinted("only OTLP over HTTP")
	untilScraped(t, w, healthAddress(w), "", `durajet_nats_connected{role="worker"} 0`)
}
