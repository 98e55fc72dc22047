package orchestrator_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/embedded"
	"github.com/durajet/durajet/pkg/orchestrator"
)

func ExampleConfig_CheckDeploy() {
	order, paid := durable.NewOrchestration[string, bool]("order"), durable.NewEvent[bool]("paid")
	deployed := order.Bind(func(ctx *durable.Context, _ string) (bool, error) { return paid.Wait(ctx) })
	edited := order.Bind(func(ctx *durable.Context, _ string) (bool, error) {
		if err := ctx.Sleep(time.Hour); err != nil {
			return false, err
		}
		return paid.Wait(ctx)
	})

	err := withLiveHub(deployed, func(ctx context.Context, nc *nats.Conn, c *client.Client) error {
		if _, err := client.Start(ctx, c, order, "tea", client.WithID("order-17")); err != nil {
			return err
		}
		report, err := orchestrator.Config{Hub: "shop"}.CheckDeploy(ctx, nc, edited)
		fmt.Println(report)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// order-17 (order, version 1, Running): the code diverged from its history at position 2: the history has nothing, the code asked for TimerCreated
	// 1 of 1 unfinished instances would block under this build
}

// withLiveHub serves the hub "shop" on a server of its own.
func withLiveHub(binding durable.Binding, use func(context.Context, *nats.Conn, *client.Client) error) error {
	dir, err := os.MkdirTemp("", "durajet")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := embedded.Start(embedded.Config{Dir: dir})
	if err != nil {
		return err
	}
	defer server.Stop()
	nc, err := nats.Connect(server.URL())
	if err != nil {
		return err
	}
	defer nc.Close()

	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	roles, ctx := errgroup.WithContext(ctx)
	whenReady := func() error {
		defer stop()
		c, err := client.New(ctx, nc, "shop")
		if err != nil {
			return err
		}
		defer c.Close()
		return use(ctx, nc, c)
	}
	config := orchestrator.Config{Hub: "shop", Partitions: 1, Ready: func() { roles.Go(whenReady) }}
	roles.Go(func() error { return config.Run(ctx, nc, binding) })
	return roles.Wait()
}
