package flows

import (
	"os"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/durajet/durajet/pkg/durable"
	wall "github.com/durajet/durajet/pkg/durable/durablevet/testdata/clocks"
	"github.com/durajet/durajet/pkg/durable/durablevet/testdata/stamps"
)

func acrossPackages(ctx *durable.Context, prices map[string]int) {
	_ = stamps.Stamp()             // want `^stamps.Stamp → stamps.format → clocks.Wall.Read → time.Now \(clocks.go:8\) reads the wall clock, which differs on replay: use ctx.Now$`
	_ = stamps.Clock().Read()      // want `^clocks.Wall.Read → time.Now`
	_ = wall.Now()                 // want `^clocks.Now → time.Now`
	_ = stamps.Keys(prices)        // want `^stamps.Keys → ranging over a map \(stamps.go:\d+\)`
	_ = stamps.Box[int]{}.Slowly() // want `^stamps.Box.Slowly → time.Sleep`
	_ = stamps.Shout("fine")
	_ = stamps.Debugging()
	_ = stamps.Step(ctx)
}

func inLibraries(ctx *durable.Context, jobs *cron.Cron) {
	jobs.Run() // want `^cron.Cron.Run → cron.Cron.run → time.NewTimer \(cron.go:\d+\)`
	_ = jobs.Entries()
	schedule, _ := cron.ParseStandard("@daily")
	_ = schedule.Next(ctx.Now())
}

func withinThePackage(ctx *durable.Context) {
	ping(3)                          // want `^flows.ping → flows.pong → time.Sleep` `^flows.ping → os.Getenv`
	slices.SortFunc([]int{}, fickle) // want `^flows.fickle → time.Now`
	clocks(ctx)

	var countdown func(int)
	countdown = func(n int) {
		time.Sleep(1)
		countdown(n - 1)
	}
	countdown(3) // want `^countdown → time.Sleep`
}

func capturing() func(*durable.Context) {
	now := time.Now
	return func(*durable.Context) { _ = now() } // want `^now → time.Now`
}

func ping(n int) {
	if os.Getenv("PONG") != "" {
		pong(n)
	}
}

func pong(n int) {
	ping(n - 1)
	time.Sleep(1)
}

func fickle(int, int) int { return time.Now().Second() }
