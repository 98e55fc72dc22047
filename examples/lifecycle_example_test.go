package examples_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func Example_scheduledStart() {
	ctx, hub, stop := demo(nil)
	defer stop()

	run := must(client.Start(ctx, hub, examples.Hello, "Oslo", client.WithStartAt(time.Now().Add(24*time.Hour))))
	fmt.Println(must(hub.Status(ctx, run.ID)).Phase)
	// Output: Pending
}

func Example_startWithEvent() {
	ctx, hub, stop := demo(nil)
	defer stop()

	for _, amount := range []float64{2, 3} {
		run := must(client.Start(ctx, hub, examples.Counter, 0, client.WithID("visits"), client.WithEvent(examples.Add, amount)))
		fmt.Println("joined:", run.Joined)
	}
	must(hub.RaiseJSON(ctx, "visits", "stop", nil))
	fmt.Println(must(client.Attach(hub, examples.Counter, "visits").Result(ctx)))
	// Output:
	// joined: false
	// joined: true
	// 5
}

func Example_reuse() {
	ctx, hub, stop := demo(nil)
	defer stop()
	must(must(client.Start(ctx, hub, examples.Hello, "Oslo", client.WithID("greeting"))).Result(ctx))

	_, err := client.Start(ctx, hub, examples.Hello, "Lima", client.WithID("greeting"), client.WithReuse(events.Failed))
	fmt.Println(errors.Is(err, client.ErrExists))
	run := must(client.Start(ctx, hub, examples.Hello, "Lima", client.WithID("greeting"), client.WithReuse()))
	fmt.Println(must(run.Result(ctx)))
	// Output:
	// true
	// Hello, Lima!
}

func Example_tagsAndCustomStatus() {
	parcel := durable.NewOrchestration[string, bool]("parcel")
	ctx, hub, stop := demo([]durable.Binding{parcel.Bind(func(ctx *durable.Context, _ string) (bool, error) {
		if err := durable.SetStatus(ctx, "waiting at the depot in "+ctx.Tags()["city"]); err != nil {
			return false, err
		}
		return examples.Approved.Wait(ctx)
	})})
	defer stop()

	run := must(client.Start(ctx, hub, parcel, "tea", client.WithTags(map[string]string{"city": "Oslo"})))
	status := must(hub.Status(ctx, run.ID))
	fmt.Println(status.Tags, string(status.CustomStatus))
	// Output: map[city:Oslo] "waiting at the depot in Oslo"
}

func Example_suspend() {
	ctx, hub, stop := demo(nil)
	defer stop()
	run := must(client.Start(ctx, hub, examples.Counter, 1))

	must(hub.Suspend(ctx, run.ID, "audit"))
	must(client.Raise(ctx, hub, run.ID, examples.Add, 2))
	must(hub.RaiseJSON(ctx, run.ID, "stop", nil))
	status := must(hub.Status(ctx, run.ID))
	fmt.Println(status.Phase, status.Unread)

	must(hub.Resume(ctx, run.ID, "audit over"))
	fmt.Println(must(run.Result(ctx)))
	// Output:
	// Suspended map[add:1 stop:1]
	// 3
}

func Example_rewind() {
	var mended atomic.Bool
	order, step := durable.NewOrchestration[string, string]("order"), durable.NewActivity[string, string]("step")
	ctx, hub, stop := demo([]durable.Binding{
		order.Bind(func(ctx *durable.Context, _ string) (string, error) {
			if _, err := step.Call(ctx, "charge"); err != nil {
				return "", err
			}
			return step.Call(ctx, "ship")
		}),
		step.Bind(func(_ context.Context, name string) (string, error) {
			if fmt.Println(name); name == "ship" && !mended.Load() {
				return "", examples.ErrUnavailable
			}
			return "done", nil
		}),
	})
	defer stop()
	run := must(client.Start(ctx, hub, order, "tea"))
	fmt.Println(must(run.Wait(ctx)).Phase)

	mended.Store(true)
	must(hub.Rewind(ctx, run.ID, "the carrier is back"))
	fmt.Println(must(run.Wait(ctx)).Phase)
	// Output:
	// charge
	// ship
	// Failed
	// ship
	// Completed
}

func Example_cancel() {
	shift := durable.NewOrchestration[string, string]("shift")
	ctx, hub, stop := demo([]durable.Binding{shift.Bind(func(ctx *durable.Context, name string) (string, error) {
		cancelled := ctx.Sleep(8 * time.Hour)
		greeting, err := examples.Greet.Call(ctx.Detached(), name)
		return "", errors.Join(cancelled, err, durable.SetStatus(ctx, greeting))
	})})
	defer stop()
	run := must(client.Start(ctx, hub, shift, "night shift"))

	must(hub.Cancel(ctx, run.ID, "closing early"))
	status := must(run.Wait(ctx))
	fmt.Println(status.Phase, string(status.CustomStatus))
	// Output: Cancelled "Hello, night shift!"
}

func Example_saga() {
	ctx, hub, stop := demo(nil)
	defer stop()

	run := must(client.Start(ctx, hub, examples.Trip, examples.TripInput{To: "Lima", SoldOut: "hotel"}))
	_, err := run.Result(ctx)
	fmt.Println(errors.Is(err, examples.ErrSoldOut))
	for _, e := range must(hub.History(ctx, run.ID)) {
		if e.Type == events.TaskScheduled {
			fmt.Println(e.Name, must(events.DecodePayload[examples.Reservation](e.Input)).Part)
		}
	}
	// Output:
	// true
	// reserve flight
	// reserve hotel
	// unreserve hotel
	// unreserve flight
}

func Example_progress() {
	ctx, hub, stop := demo(nil)
	defer stop()

	run := must(client.Start(ctx, hub, examples.Import, examples.ImportInput{Rows: 10, PerAttempt: 4}))
	fmt.Println("attempts:", must(run.Result(ctx)).Attempts)
	// Output: attempts: 3
}
