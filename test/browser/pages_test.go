//go:build ci

package browser_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/ui"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func TestMarkupStaysText(t *testing.T) {
	const (
		id      = `../<img src=x onerror=alert(1)>"'&amp;#?%2F`
		payload = `</pre><script>alert(2)</script><marquee>hi</marquee>`
		tag     = `<marquee>tag</marquee>`
	)
	b := newTab(t)
	quoted := `"` + payload + `"`
	b.start("crash", id, quoted, client.WithTags(map[string]string{"note": tag}))
	b.start("hello", "a\u202eb\x1b", quoted)
	b.untilPhase(id, events.Failed)
	noMarkup := func() { assert.Empty(t, b.texts("main :is(img, script, marquee), dialog :is(img, script, marquee)")) }

	b.visit(hubPath).sees("td", payload)
	noMarkup()
	b.click(".tabs a", "Instances")
	b.sees("td a", `a\u202eb\u001b`)
	b.sees(".tag", tag)
	noMarkup()
	b.click("td a", id)
	b.lists(".title h1", id)
	assert.Contains(t, b.page.MustInfo().Title, "<img src=x")
	b.sees(".why", payload)
	b.click(".opener", "Input")
	b.lists("pre", quoted)
	b.click(".row button", "panics")
	b.sees(".details .failure", payload)
	b.click(".details .opener", "Stack")
	b.sees(".details pre", "goroutine")
	noMarkup()
	b.click("button", "Purge")
	b.lists("dialog .subject", id)
	noMarkup()
	b.visit(instancePath(payload)).sees(".empty", payload)
	noMarkup()
}

func TestTheTimelineFollowsAnInstance(t *testing.T) {
	b := newTab(t)
	b.visit(instancePath("order")).sees(".empty", "There is no instance")
	b.start("checkout", "order", `{"item": "tea"}`)
	b.sees(".row.timer.open .took", "in 2d 23h")
	assert.Len(t, b.texts(".row .span.activity.failed"), 2)
	assert.Len(t, b.texts(".row .span.backoff"), 2)
	assert.Len(t, b.texts(".scale .fold"), 1, "the three days are folded")
	b.sees(".attempts", "attempt 3 of 5")
	b.sees(".why", "delivered")
	b.sees(".row.awaited", "delivered")
	b.click(".row-filters a", "Failed")
	b.lists(".row button.name", "charge-card, activity, done")
	b.page.MustNavigateBack()
	b.click(".row.child a", "")
	b.sees(".row", "print-label")
	b.click(".facts a", "order")
	b.lists(".title h1", "order")

	b.start("sleep", "nap", `{"for": "50s"}`)
	first := b.visit(instancePath("nap")).sees(".row.timer .took", "in ").MustText()
	b.Until("the timer counts down", func() bool { return b.texts(".row.timer .took")[0] != first })
}

func TestTheListsURLHoldsItsFilters(t *testing.T) {
	b := newTab(t)
	b.start("crash", "b-1", `"x"`, client.WithTags(map[string]string{"team": "red"}))
	b.start("echo", "b-2", `"x"`, client.WithTags(map[string]string{"team": "red"}))
	b.start("echo", "b-3", `"x"`, client.WithTags(map[string]string{"team": "blue"}))
	b.start("hello", "b-4", `"x"`)
	for i := range 50 {
		b.start("echo", fmt.Sprint("a-", i), `"x"`)
	}
	const ids = "td.id a"
	b.visit(hubPath+"/instances").sees(ids, "a-49")
	b.click(".pager a", "Older")
	b.lists(ids, "b-4", "b-3", "b-2", "b-1")
	b.fill("[name=prefix]", "b-")
	b.Until("the page is dropped with a new filter", func() bool { return b.address() == hubPath+"/instances?prefix=b-" })
	b.click(".choices a", "Completed")
	b.lists(ids, "b-4", "b-3", "b-2")
	b.fill("[name=name]", "echo")
	b.lists(ids, "b-3", "b-2")
	b.fill("[name=tag]", "team=red")
	b.page.Keyboard.MustType(input.Enter)
	b.lists(ids, "b-2")
	b.sees("[name=period]", "").MustSelect("Last hour")
	b.Until("the URL has the period", func() bool { return strings.Contains(b.address(), "since=1h") })

	shared := b.address()
	b.visit(shared).lists(ids, "b-2")
	assert.Equal(t, "echo", b.sees("[name=name]", "").MustProperty("value").Str())
	b.visit(shared+"&until="+time.Now().Add(-time.Minute*30).UTC().Format(time.RFC3339)).sees(".empty", "No instance matches")
	b.visit(hubPath+"/instances?status=late").sees("[role=alert]", "is not one of")
}

func TestTheKeyboardAloneWillDo(t *testing.T) {
	b := newTab(t)
	press := b.page.Keyboard.MustType
	b.visit("/").sees(".empty", "No instances yet")
	press('n')
	b.page.MustInsertText("hello")
	press(input.Tab)
	b.page.MustInsertText(`"Tokyo"`)
	press(input.Tab)
	b.page.MustInsertText("typed")
	press(input.Enter)
	b.sees(".preview", "Hello, Tokyo!")
	press('j', 'j', input.Enter)
	b.sees(".details", "TaskCompleted")
	b.visit(b.address()).sees(".details", "TaskCompleted")
	press('i')
	b.sees("td a", "typed")
	press('j', input.Enter)
	b.lists(".title h1", "typed")
	press('o')
	b.sees(".counts", "Completed")
	press('/')
	b.sees("[name=prefix]:focus", "")
	b.page.MustInsertText("typed")
	press(input.Enter)
	b.lists(".title h1", "typed")

	background := func() string {
		return b.page.MustEval(`() => getComputedStyle(document.documentElement).backgroundColor`).Str()
	}
	b.prefer("dark")
	dark := background()
	press('t')
	assert.NotEqual(t, dark, background())
	b.visit(b.address())
	assert.NotEqual(t, dark, background(), "the choice is remembered")
}

func TestALargePayloadIsClippedAndDownloadsWhole(t *testing.T) {
	b := newTab(t)
	text, err := json.Marshal(strings.Repeat("x", 8<<20))
	require.NoError(t, err)
	b.start("echo", "large", string(text))
	b.start("retired", "exact", `{"n":12345678901234567890,"s":"a, {b}","e":[]}`)
	b.visit(instancePath("exact")).click(".opener", "Input")
	b.lists("pre", "{\n  \"n\": 12345678901234567890,\n  \"s\": \"a, {b}\",\n  \"e\": []\n}")

	b.visit(instancePath("large")).click(".opener", "Result")
	assert.Len(t, b.sees("pre", "xxx").MustText(), 32<<10)
	dir := t.TempDir()
	downloaded := b.page.Browser().Context(b.Ctx).WaitDownload(dir)
	b.click("button", "Download")
	saved, err := os.ReadFile(filepath.Join(dir, downloaded().GUID))
	require.NoError(t, err)
	assert.True(t, string(text) == string(saved), "the file has %d bytes of %d", len(saved), len(text))
}

func TestThePrintedLinkSignsIn(t *testing.T) {
	access := ui.NewAccess(&net.TCPAddr{IP: net.IPv4zero}, "", nil)
	_, token, _ := strings.Cut(access.Link, "#token=")
	b := open(testenv.New(t), ui.Config{Access: access})
	b.visit(hubPath).sees(".sign-in", "needs a token")
	b.check("sign-in")
	b.fill("[name=token]", "wrong")
	b.click("button", "Continue")
	b.sees("[role=alert]", "refused the token")
	b.visit("/#token="+token).sees(".banner", "No orchestrator is running")
	assert.Equal(t, hubPath, b.address(), "the token is not in a URL that could be shared")
	b.visit(hubPath+"/instances").sees(".empty", "No instances yet")
}

func TestAnOutageIsShownAndPasses(t *testing.T) {
	b := open(testenv.New(t), ui.Config{Access: ui.NewAccess(loopback, "", nil)})
	b.start("hello", "early", `"Tokyo"`)
	b.visit("/hubs/other").sees(".empty", "There is no hub")
	b.visit(instancePath("early")).sees(".why", "no orchestrator")
	b.StopServer()
	b.sees(".banner", "out of date")
	b.check("offline")
	b.StartServer()
	b.sees(".liveness", "Live")
	b.lists(".title h1", "early")
}

// BenchmarkOpen20000Events times a page from its address to its drawn timeline. Each time has a new server, so
// that nothing is cached there or in the browser.
func BenchmarkOpen20000Events(b *testing.B) {
	e := testenv.Serve(b, bindings()...)
	page := chromium.MustPage().Context(e.Ctx).MustSetViewport(1366, 768, 1, false)
	defer page.MustClose()
	_, err := testenv.Call(e, steps, 10_000, client.WithID("long"))
	require.NoError(b, err)
	require.Len(b, e.History("long"), 20_002)
	var answering float64
	for b.Loop() {
		server := httptest.NewServer(ui.New(e.Conn, ui.Config{Access: ui.NewAccess(loopback, "", nil)}))
		b.Cleanup(server.Close)
		page.MustNavigate(server.URL + instancePath("long")).MustEval(`() => new Promise(function look(drawn) {
			requestAnimationFrame(() => document.querySelector('.row') ? setTimeout(drawn) : look(drawn));
		})`)
		b.StopTimer()
		require.Contains(b, page.MustElement(".pager").MustText(), "10,002 rows")
		answering += page.MustEval(`() => performance.getEntriesByType('resource').find(r => r.name.includes('/instance?')).duration`).Num()
		page.MustNavigate("about:blank")
		b.StartTimer()
	}
	b.ReportMetric(answering/float64(b.N), "answer-ms/op")
}
