// Package large_test sends large payloads through a hub whose every part is a process, so that each has its own peak of memory.
package large_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/cli"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/embedded"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

const hub = "large"

func TestMain(m *testing.M) {
	testproc.Main(m, map[string]func(){
		"nats": serveNATS, "client": runClient, "cli": cli.Main,
		"orchestrator": func() { orchestrator.Main(hub, orchestrations...) },
		"worker": func() {
			worker.Main(hub, mirror.Bind(func(_ context.Context, text string) (string, error) { return text, nil }))
		},
	})
}

var (
	mirror = durable.NewActivity[string, string]("mirror")
	text   = durable.NewEvent[string]("text")

	// Each of these takes a text by a way of its own, and says how long it was when it came back.
	byEvent    = durable.NewOrchestration[int, int]("event")
	byActivity = durable.NewOrchestration[int, int]("activity")
	byChild    = durable.NewOrchestration[int, int]("child")
	byFanOut   = durable.NewOrchestration[int, int]("fan-out")
	echo       = durable.NewOrchestration[string, string]("echo")
)

const fanOutBytes = 4 << 10

func textOf(size int) string { return strings.Repeat("0123456789abcdef", size/16) }

func measured(text string, err error) (int, error) {
	if err == nil && strings.Count(text, "0123456789abcdef")*16 != len(text) {
		err = errors.New("the text has changed")
	}
	return len(text), err
}

var orchestrations = []durable.Binding{
	echo.Bind(func(_ *durable.Context, text string) (string, error) { return text, nil }),
	byEvent.Bind(func(ctx *durable.Context, _ int) (int, error) { return measured(text.Wait(ctx)) }),
	byActivity.Bind(func(ctx *durable.Context, size int) (int, error) { return measured(mirror.Call(ctx, textOf(size))) }),
	byChild.Bind(func(ctx *durable.Context, size int) (int, error) { return measured(echo.Call(ctx, textOf(size))) }),
	byFanOut.Bind(func(ctx *durable.Context, size int) (total int, _ error) {
		calls := make([]*durable.Future[string], size/fanOutBytes)
		for i := range calls {
			calls[i] = mirror.Start(ctx, textOf(fanOutBytes))
		}
		for _, call := range calls {
			length, err := measured(call.Await(ctx))
			if total += length; err != nil {
				return 0, err
			}
		}
		return total, nil
	}),
}

func serveNATS() {
	server, err := embedded.Start(embedded.Config{Dir: "."})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.URL())
	select {}
}

// runClient sends texts at once, or is the probe.
func runClient() {
	flags := flag.NewFlagSet("client", flag.ExitOnError)
	way, size, count, encrypt := flags.String("way", "", ""), flags.Int("size", 0, ""), flags.Int("count", 1, ""), flags.Bool("encrypt", false, "")
	_ = flags.Parse(os.Args[1:]) // it exits
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	var options []client.Option
	if *encrypt {
		codec, err := aesgcm.New(make([]byte, aesgcm.KeySize))
		check(err)
		options = append(options, client.WithCodec(codec))
	}
	nc, err := nats.Connect(os.Getenv("NATS_URL"), nats.NoReconnect())
	check(err)
	c, err := client.Open(context.Background(), nc, hub, options...)
	check(err)
	if *way == probe {
		fmt.Println("ready")
		slowest, err := probeUntilEOF(c)
		check(err)
		fmt.Println(slowest)
		os.Exit(0)
	}
	var sends errgroup.Group
	for range *count {
		sends.Go(func() error { return send(context.Background(), c, *way, *size) })
	}
	check(sends.Wait())
	os.Exit(0)
}

const probe = "probe"

// probeUntilEOF runs small instances, one after another, until standard input ends.
func probeUntilEOF(c *client.Client) (slowest time.Duration, _ error) {
	ended := make(chan struct{})
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); close(ended) }()
	for {
		began := time.Now()
		if err := send(context.Background(), c, byActivity.Name(), 16); err != nil {
			return 0, err
		}
		slowest = max(slowest, time.Since(began))
		select {
		case <-ended:
			return slowest, nil
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func send(ctx context.Context, c *client.Client, way string, size int) error {
	length, err := travel(ctx, c, way, size)
	if err == nil && length != size {
		return fmt.Errorf("%d bytes of %d came back", length, size)
	}
	return err
}

func travel(ctx context.Context, c *client.Client, way string, size int) (int, error) {
	if way == echo.Name() {
		run, err := client.Start(ctx, c, echo, textOf(size))
		if err != nil {
			return 0, err
		}
		return measured(run.Result(ctx))
	}
	run, err := client.Start(ctx, c, durable.NewOrchestration[int, int](way), size)
	if err == nil && way == byEvent.Name() {
		_, err = client.Raise(ctx, c, run.ID, text, textOf(size))
	}
	if err != nil {
		return 0, err
	}
	return run.Result(ctx)
}
