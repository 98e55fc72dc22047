package ui_test

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/ui"
	"github.com/durajet/durajet/pkg/client"
)

const startHello = `{"name": "hello", "id": "a"}`

func TestOtherSitesAreRefusedAndGetChangesNothing(t *testing.T) {
	t.Parallel()
	s := serve(testenv.New(t), ui.Config{Access: ui.NewAccess(loopback, "", nil)})
	for _, header := range []string{
		"Host: other.example", "Host: localhost.other.example", "Host: 192.0.2.1:8233",
		"Origin: http://other.example", "Origin: null", "Origin: http://127.0.0.1:1",
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
	} {
		assert.Equal(t, http.StatusForbidden, s.get(api+"instances", header).code, header)
		assert.Equal(t, http.StatusForbidden, s.post("start", startHello, header).code, header)
	}
	assert.Equal(t, http.StatusUnsupportedMediaType, s.post("start", startHello, "Content-Type: text/plain").code)
	assert.Equal(t, http.StatusMethodNotAllowed, s.ask(http.MethodGet, api+"start?name=hello&id=a", startHello).code)
	assert.Equal(t, http.StatusNotFound, s.get("/api/hubs/new/overview").code)
	assert.JSONEq(t, `["test"]`, s.get("/api/hubs").body, "asking for a hub does not create it")
	_, err := s.Client.Status(s.Ctx, "a")
	require.ErrorIs(t, err, client.ErrNotFound)

	for _, header := range []string{"Host: LocalHost:9000", "Host: [::1]:8233", "Origin: " + s.url, "Sec-Fetch-Site: same-origin"} {
		assert.Equal(t, http.StatusOK, s.get(api+"instances", header).code, header)
	}
	page := s.get("/hubs/test/instances", "Sec-Fetch-Site: cross-site")
	assert.Equal(t, http.StatusOK, page.code, "a shared link opens from anywhere")
	assert.Contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.JSONEq(t, `{"id": "a", "decided": false}`, s.post("start", startHello, "Origin: "+s.url).body)
}

func TestWhatOtherMachinesCanReachNeedsAToken(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	everywhere := &net.TCPAddr{IP: net.IPv6unspecified, Port: 8233}
	const chosen = "a-token-of-my-own"
	for name, access := range map[string]ui.Access{
		"every address":  ui.NewAccess(everywhere, "", nil),
		"behind a proxy": ui.NewAccess(loopback, "", []string{"durajet.example"}),
		"chosen":         ui.NewAccess(loopback, chosen, nil),
	} {
		s := serve(e, ui.Config{Access: access})
		address, token, generated := strings.Cut(access.Link, "/#token=")
		assert.Equal(t, "http://127.0.0.1:8233", address)
		if assert.Equal(t, name != "chosen", generated, "only a generated token is printed"); !generated {
			token = chosen
		}
		for _, wrong := range []string{"Accept: */*", "Authorization: Bearer ", "Authorization: Bearer " + token[1:]} {
			for _, path := range []string{"", "/test/overview", "/test/instances", "/test/instance", "/test/events", "/test/part", "/test/download"} {
				assert.Equal(t, http.StatusUnauthorized, s.get("/api/hubs"+path, wrong).code, name, path)
			}
			assert.Equal(t, http.StatusUnauthorized, s.post("start", startHello, wrong).code, name)
		}
		signed := "Authorization: Bearer " + token
		assert.Equal(t, http.StatusOK, s.get("/api/hubs", signed).code, name)
		named := s.get("/api/hubs", signed, "Host: durajet.example", "Origin: https://durajet.example")
		assert.Equal(t, name == "behind a proxy", named.code == http.StatusOK, name)
	}
	assert.NotEqual(t, ui.NewAccess(everywhere, "", nil).Link, ui.NewAccess(everywhere, "", nil).Link)
}

func TestAPageOfOneHubHidesTheOthers(t *testing.T) {
	t.Parallel()
	s := serve(testenv.New(t), ui.Config{Access: ui.NewAccess(loopback, "", nil), Hub: "other"})
	assert.JSONEq(t, `[]`, s.get("/api/hubs").body)
	assert.Equal(t, http.StatusNotFound, s.post("start", startHello).code)
}
