package durabletest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
)

// t stands in for a test's *testing.T.
var t exampleT

type exampleT struct{}

func (exampleT) Helper()                           {}
func (exampleT) Cleanup(f func())                  { cleanups = append(cleanups, f) }
func (exampleT) Logf(string, ...any)               {}
func (exampleT) Fatalf(format string, args ...any) { log.Panicf(format, args...) }

const day = 24 * time.Hour

var week = examples.ApprovalInput{Deadline: durable.Duration(7 * day)}

func Example() {
	hub := durabletest.New(t, examples.Bindings()...)
	run := durabletest.Start(hub, examples.Approval, week)

	hub.Advance(6 * day)
	durabletest.Raise(run, examples.Approved, true)

	fmt.Println(run.Output().Approved, hub.Elapsed())
	// Output: true 144h0m0s
}

func ExampleFake() {
	hub := durabletest.New(t, examples.Bindings()...)
	durabletest.Fake(hub, examples.Greet, func(_ context.Context, name string) (string, error) {
		return "", errors.New("nobody is called " + name)
	})

	_, err := durabletest.Start(hub, examples.Hello, "Tokyo").Result()

	fmt.Println(err)
	// Output: greet failed: nobody is called Tokyo
}

func ExampleHold() {
	hub := durabletest.New(t, examples.Bindings()...)
	durabletest.Hold(hub, examples.Greet)
	run := durabletest.Start(hub, examples.FanOut, []string{"Ann", "Bo"})

	calls := durabletest.Calls(hub, examples.Greet)
	calls[1].Complete("Hi, " + calls[1].Input)
	calls[0].Complete("Hello, " + calls[0].Input)

	fmt.Println(run.Output())
	// Output: [Hello, Ann Hi, Bo]
}
