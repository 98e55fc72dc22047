package examples_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/embedded"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

// One program can hold the server and all three roles.
func Example() {
	dir, err := os.MkdirTemp("", "durajet")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := serve(context.Background(), dir); err != nil {
		fmt.Println(err)
	}
	// Output: approved: true
}

func serve(ctx context.Context, dir string) error {
	server, err := embedded.Start(embedded.Config{Dir: dir})
	if err != nil {
		return err
	}
	defer server.Stop()
	nc, err := nats.Connect(server.URL(), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer nc.Close()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	roles, ctx := errgroup.WithContext(ctx)
	roles.Go(func() error { return orchestrator.Run(ctx, nc, examples.Hub, examples.Bindings()...) })
	roles.Go(func() error { return worker.Run(ctx, nc, examples.Hub, examples.Bindings()...) })
	roles.Go(func() error {
		defer stop()
		return approve(ctx, nc)
	})
	return roles.Wait()
}

func approve(ctx context.Context, nc *nats.Conn) error {
	hub, err := client.New(ctx, nc, examples.Hub)
	if err != nil {
		return err
	}
	defer hub.Close()
	input := examples.ApprovalInput{Deadline: durable.Duration(time.Hour)}
	run, err := client.Start(ctx, hub, examples.Approval, input, client.WithID("expense-17"))
	if err != nil {
		return err
	}
	if _, err := client.Raise(ctx, hub, run.ID, examples.Approved, true); err != nil {
		return err
	}
	decision, err := run.Result(ctx)
	if err != nil {
		return err
	}
	fmt.Println("approved:", decision.Approved)
	return nil
}
