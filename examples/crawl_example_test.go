package examples_test

import (
	"fmt"
	"time"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/client"
)

func Example_openAndCloseABreaker() {
	ctx, hub, stop := demo(nil)
	defer stop()

	must(hub.OpenBreaker(ctx, "fetch-page", "a.example", "they are moving house"))
	run := must(client.Start(ctx, hub, examples.Crawl, examples.CrawlInput{URLs: []string{"https://a.example/1", "https://a.example/2"}}))
	for must(hub.Gates(ctx))[0].Waiting < 2 {
		time.Sleep(10 * time.Millisecond)
	}
	for _, gate := range must(hub.Gates(ctx)) {
		fmt.Println(gate.Activity, gate.Key, gate.State, gate.Waiting)
	}
	must(hub.CloseBreaker(ctx, "fetch-page", "a.example"))

	fmt.Println(must(run.Result(ctx)), "pages")
	// Output:
	// fetch-page a.example open 2
	// 2 pages
}
