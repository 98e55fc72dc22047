package ui_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/timeline"
	"github.com/durajet/durajet/internal/ui"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

const api = "/api/hubs/" + testenv.Hub + "/"

// site is the page's server in front of the samples.
type site struct {
	*testenv.Env
	url string
}

func newSite(t testing.TB, bindings ...durable.Binding) *site {
	e := testenv.Serve(t, append(examples.Bindings(), bindings...)...)
	ctx, stop := context.WithCancel(e.Ctx)
	var host sync.WaitGroup
	nc := e.Connect()
	host.Go(func() { index.Host(ctx, nc, e.Log) })
	t.Cleanup(func() { stop(); host.Wait() })
	return serve(e, ui.Config{Access: ui.NewAccess(loopback, "", nil)})
}

var loopback = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 8233}

func serve(e *testenv.Env, config ui.Config) *site {
	server := httptest.NewServer(ui.New(e.Connect(), config))
	e.T.Cleanup(server.Close)
	return &site{e, server.URL}
}

type reply struct {
	code   int
	header http.Header
	body   string
}

// ask sends a request, with headers written as "Name: value".
func (s *site) ask(method, path, body string, headers ...string) reply {
	s.T.Helper()
	request, err := http.NewRequestWithContext(s.Ctx, method, s.url+path, strings.NewReader(body))
	require.NoError(s.T, err)
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.T, err)
	return reply{response.StatusCode, response.Header, string(text)}
}

func (s *site) get(path string, headers ...string) reply {
	return s.ask(http.MethodGet, path, "", headers...)
}

func (s *site) post(action, body string, headers ...string) reply {
	return s.ask(http.MethodPost, api+action, body, headers...)
}

func read[T any](s *site, path string) (value T) {
	s.T.Helper()
	r := s.get(api + path)
	require.Equal(s.T, http.StatusOK, r.code, r.body)
	require.NoError(s.T, json.Unmarshal([]byte(r.body), &value))
	return value
}

type window[T any] struct {
	Items       []T
	From, Total int
}

type instance struct {
	Status   events.Status
	Parts    map[string]int
	Timeline window[struct {
		timeline.Row
		Position, Omitted int
	}]
}

func (s *site) untilPhase(id string, phase events.Phase) {
	s.T.Helper()
	s.Until(id+" is "+string(phase), func() bool { return read[instance](s, "instance?id="+id).Status.Phase == phase })
}
