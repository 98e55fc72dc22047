//go:build ci

package browser_test

import (
	"context"
	"encoding/json"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/ui"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

var chromium *rod.Browser

func TestMain(m *testing.M) {
	// Naming the program keeps the driver from downloading one. Chromium's sandbox does not run as root.
	process := launcher.New().Bin("chromium").Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1").Set("hide-scrollbars")
	chromium = rod.New().ControlURL(process.MustLaunch()).NoDefaultDevice().MustConnect()
	defer process.Cleanup()
	defer chromium.MustClose()
	m.Run()
}

const hubPath = "/hubs/" + testenv.Hub

func instancePath(id string) string { return hubPath + "/instance?id=" + url.QueryEscape(id) }

// tab is a browser's tab on the page of a hub. It fails the test if the page throws an error, breaks its own
// security policy, opens an alert or asks another server for anything.
type tab struct {
	*testenv.Env
	page *rod.Page
	url  string
}

var loopback = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}

func newTab(t testing.TB) *tab {
	return open(testenv.Serve(t, bindings()...), ui.Config{Access: ui.NewAccess(loopback, "", nil)})
}

func open(e *testenv.Env, config ui.Config) *tab {
	nc := e.Connect()
	server := httptest.NewServer(ui.New(nc, config))
	profile := chromium.MustIncognito()
	ctx, stop := context.WithCancel(e.Ctx)
	b := &tab{e, profile.MustPage().Context(ctx).WithPanic(func(cause any) { require.FailNow(e.T, "the browser gave up", "%v", cause) }), server.URL}
	b.page.MustSetViewport(1366, 768, 1, false)
	var background sync.WaitGroup
	background.Go(func() { index.Host(ctx, nc, e.Log) })
	background.Go(b.page.EachEvent(
		func(thrown *proto.RuntimeExceptionThrown) {
			e.T.Errorf("the page threw %s", thrown.ExceptionDetails.Exception.Description)
		},
		func(logged *proto.LogEntryAdded) {
			assert.NotEqual(e.T, proto.LogLogEntrySourceSecurity, logged.Entry.Source, logged.Entry.Text)
		},
		func(alert *proto.PageJavascriptDialogOpening) { e.T.Errorf("the page ran alert(%q)", alert.Message) },
		func(sent *proto.NetworkRequestWillBeSent) {
			assert.Regexp(e.T, "^(data:|(blob:)?"+regexp.QuoteMeta(server.URL)+"/)", sent.Request.URL)
		},
	))
	e.T.Cleanup(func() {
		stop()
		background.Wait()
		profile.MustClose()
		server.Close()
	})
	return b
}

func (b *tab) visit(path string) *tab {
	b.page.MustNavigate(b.url + path).MustWaitLoad()
	return b
}

func (b *tab) start(name, id, input string, options ...client.StartOption) {
	b.T.Helper()
	_, err := b.Client.StartJSON(b.Ctx, name, json.RawMessage(input), append(options, client.WithID(id))...)
	require.NoError(b.T, err)
}

func (b *tab) untilPhase(id string, phase events.Phase) {
	b.T.Helper()
	b.Until(id+" is "+string(phase), func() bool {
		status, err := b.Client.Status(b.Ctx, id)
		return err == nil && status.Phase == phase
	})
}

// texts is the text of each element that a selector matches.
func (b *tab) texts(selector string) (texts []string) {
	for _, text := range b.page.MustEval(`selector => [...document.querySelectorAll(selector)].map(e => e.textContent)`, selector).Arr() {
		texts = append(texts, text.Str())
	}
	return texts
}

// sees waits for an element that has a text in it.
func (b *tab) sees(selector, text string) *rod.Element {
	b.T.Helper()
	found, err := b.page.ElementByJS(rod.Eval(`(selector, text) => [...document.querySelectorAll(selector)].find(e => e.textContent.includes(text)) ?? null`, selector, text))
	if err != nil {
		shown, _ := b.page.Context(context.Background()).Eval(`() => document.body.innerText`)
		require.FailNow(b.T, "the page never showed "+selector+" with "+text, "%v\n%v", err, shown.Value)
	}
	return found
}

// lists waits until a selector matches exactly these texts.
func (b *tab) lists(selector string, texts ...string) {
	b.T.Helper()
	b.Until(selector+" lists "+strings.Join(texts, ", "), func() bool { return strings.Join(b.texts(selector), "\n") == strings.Join(texts, "\n") })
}

func (b *tab) click(selector, text string) {
	b.T.Helper()
	b.sees(selector, text).MustClick()
}

func (b *tab) fill(selector, text string) {
	b.T.Helper()
	b.sees(selector, "").MustSelectAllText().MustInput(text)
}

func (b *tab) address() string { return strings.TrimPrefix(b.page.MustInfo().URL, b.url) }
