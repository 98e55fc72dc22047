//go:build ci

package browser_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

var screenshots = flag.String("screenshots", "", "`directory` in which to save a picture of every page; timeline.png is the README's")

func TestEveryPageFitsALaptopAndAPhone(t *testing.T) {
	b := newTab(t)
	b.visit(hubPath).sees(".empty", "No instances yet")
	b.check("empty")
	for i := range 12 {
		b.start("hello", fmt.Sprint("greeting-", i), `"Tokyo"`)
	}
	b.start("crash", "import-7", `"index out of range [3] with length 3"`)
	b.start("booking", "seat-14C", `{"seat": "14C", "declined": true}`)
	b.start("flaky", "sync-crm", `{"failures": 9, "retry": {"firstInterval": "200ms", "backoff": 6, "maxAttempts": 5}}`)
	b.start("stranded", "invoice-88", `"March"`)
	b.start("retired", strings.Repeat("a-very-long-id-", 17), `{}`)
	b.start("steps", "long", `400`)
	b.start("checkout", "order-1042", `{"item": "sencha, 100 g", "cents": 1450}`)
	b.UntilRecorded("order-1042", events.TimerCreated, 3)

	b.visit(instancePath("order-1042")).sees(".preview", "sencha")
	b.saveTimeline()
	b.check("instance")
	b.click(".row button", "charge-card")
	b.sees(".details .preview", "ch_")
	b.check("attempts")
	b.click(".choices a", "History")
	b.sees(".events", "ExecutionStarted")
	b.check("history")
	b.click("button", "Terminate")
	b.check("confirm")

	for _, page := range []struct{ name, path, selector, text string }{
		{"overview", hubPath, "td", "declined"},
		{"list", hubPath + "/instances", "td", "order-1042"},
		{"filtered", hubPath + "/instances?status=Failed&since=2020-01-01T00:00:00Z&tag=team%3Dnone", ".empty", "No instance matches"},
		{"retrying", instancePath("sync-crm"), ".preview", "failures"},
		{"unserved", instancePath("invoice-88"), ".preview", "March"},
		{"blocked", instancePath(strings.Repeat("a-very-long-id-", 17)), ".why", "unknown"},
		{"long", instancePath("long"), ".pager", "402 rows"},
		{"missing", instancePath("order-9"), ".empty", "no instance"},
		{"failed", instancePath("import-7"), ".preview", "index"},
	} {
		if b.visit(page.path).sees(page.selector, page.text); page.name == "failed" {
			b.click(".opener", "Stack")
			b.sees("pre", "goroutine")
		}
		b.check(page.name)
	}
	b.click("button", "Start")
	b.check("start")
}

// check requires that nothing sticks out at the side, at either width.
func (b *tab) check(name string) {
	for _, screen := range []struct {
		name          string
		width, height int
	}{{"phone", 390, 844}, {"laptop", 1366, 768}} {
		b.page.MustSetViewport(screen.width, screen.height, 1, false)
		b.repaint()
		assert.Empty(b.T, b.page.MustEval(`() => [...document.querySelectorAll('header, main, main > *, dialog, table, button, input, select')]
			.filter(e => e.getBoundingClientRect().right > innerWidth + 1).map(e => e.cloneNode().outerHTML).join()`).Str(), "%s on a %s", name, screen.name)
		if *screenshots == "" {
			continue
		}
		height := min(b.page.MustEval(`() => document.documentElement.scrollHeight`).Int(), 1400)
		b.page.MustSetViewport(screen.width, height, 1, false)
		for _, scheme := range []string{"dark", "light"} {
			b.prefer(scheme)
			b.save(name+"-"+screen.name+"-"+scheme, b.page.MustScreenshot())
		}
	}
}

func (b *tab) prefer(scheme string) {
	require.NoError(b.T, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(b.page))
}

func (b *tab) saveTimeline() {
	if *screenshots != "" {
		b.page.MustSetViewport(1000, 900, 1.5, false)
		b.repaint()
		b.page.MustSetViewport(1000, b.page.MustEval(`() => Math.ceil(document.querySelector('.record').getBoundingClientRect().bottom) + 20`).Int(), 1.5, false)
		b.save("timeline", b.page.MustScreenshot())
	}
}

func (b *tab) save(name string, picture []byte) {
	require.NoError(b.T, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
}

func (b *tab) repaint() { require.NoError(b.T, b.page.WaitRepaint()) }
