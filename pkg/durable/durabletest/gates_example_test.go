package durabletest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/durable/durabletest"
)

func ExampleHub_Gate() {
	hub := durabletest.New(t, examples.Bindings()...)
	durabletest.Fake(hub, examples.FetchPage, func(context.Context, examples.Page) (struct{}, error) {
		if hub.Elapsed() < time.Minute {
			return struct{}{}, errors.New("503")
		}
		return struct{}{}, nil
	})
	run := durabletest.Start(hub, examples.Crawl, examples.CrawlInput{URLs: slices.Repeat([]string{"https://a.example/"}, 100)})

	hub.Advance(59 * time.Second)
	gate := hub.Gate("fetch-page", "a.example")
	fmt.Println(gate.State, gate.Waiting, len(durabletest.Calls(hub, examples.FetchPage)))
	fmt.Println(run.Output())
	// Output:
	// open 100 34
	// 100
}
