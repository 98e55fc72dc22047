package examples_test

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func Example_codec() {
	key := make([]byte, aesgcm.KeySize)
	must(rand.Read(key))
	codec := must(aesgcm.New(key))
	ctx, hub, stop := demo([]durable.Binding{durable.UseCodec(codec)}, client.WithCodec(codec))
	defer stop()

	run := must(client.Start(ctx, hub, examples.Hello, "Oslo"))
	fmt.Println(must(run.Result(ctx)))
	fmt.Println("stored encrypted:", events.IsEncoded(must(hub.History(ctx, run.ID))[0].Input))
	// Output:
	// Hello, Oslo!
	// stored encrypted: true
}

func Example_activityInterceptor() {
	report := durable.Intercept(func(ctx context.Context, next func(context.Context) error) error {
		err := next(ctx)
		fmt.Println(activity.Info(ctx).Activity, "ended with", err)
		return err
	})
	ctx, hub, stop := demo([]durable.Binding{report})
	defer stop()

	must(must(client.Start(ctx, hub, examples.Hello, "Oslo")).Result(ctx))
	// Output: greet ended with <nil>
}

func Example_clientInterceptor() {
	audit := client.WithInterceptor(func(ctx context.Context, call client.Call, next func(context.Context) error) error {
		fmt.Println(call.Method, call.Instance)
		return next(ctx)
	})
	ctx, hub, stop := demo(nil, audit)
	defer stop()

	must(client.Start(ctx, hub, examples.Counter, 0, client.WithID("visits")))
	must(hub.Terminate(ctx, "visits", "no longer counted"))
	// Output:
	// Start visits
	// Terminate visits
}
