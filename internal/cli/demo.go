package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/internal/wait"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const (
	demoInstance = "order-1"
	demoPatience = time.Minute
	// beat gives the reader time. Two of them and a restart fit in the back-off that the kill interrupts.
	beat        = 900 * time.Millisecond
	followEvery = 25 * time.Millisecond
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch an order survive a flaky payment and a kill -9",
		Args:  argumentsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			noteOwnServer(cmd)
			out := outputOf(cmd)
			d := &demo{stage: newStage(out.stdout), stderr: out.stderr, hub: cmp.Or(cmd.Flag("hub").Value.String(), "shop")}
			if out.json {
				d.stage = newStage(out.stderr)
			}
			signal.Ignore(syscall.SIGPIPE) // which would leave the directory behind
			ctx, cancel := context.WithTimeoutCause(service.UntilSignal(), demoPatience, errTimedOut)
			defer cancel()
			status, err := d.run(ctx)
			if err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			return out.result(status)
		},
	}
}

type demo struct {
	stage
	stderr   io.Writer
	dir, hub string
	engine   *engineProcess
	history  []*events.Event // as far as it has been shown
}

func (d *demo) run(ctx context.Context) (_ *events.Status, err error) {
	if d.dir, err = os.MkdirTemp("", "durajet-demo-"); err != nil {
		return nil, err
	}
	defer func() {
		if d.engine != nil {
			d.engine.kill()
		}
		err = errors.Join(err, os.RemoveAll(d.dir))
	}()
	for _, act := range []func(context.Context) error{d.placeOrder, d.crash, d.approve} {
		if err := act(ctx); err != nil {
			return nil, err
		}
	}
	return d.conclude(ctx)
}

func (d *demo) placeOrder(ctx context.Context) (err error) {
	d.say(bold, "Durajet demo: one order, a flaky payment and a kill -9",
		"The order is a Go function: charge the card, with retries; wait up to",
		spanText(approvalDeadline)+" for approval; then ship. Each numbered line is its history on disk.")
	if d.engine, err = startEngineProcess(ctx, d.dir, d.hub, d.stderr); err != nil {
		return err
	}
	d.say(bold, fmt.Sprintf("▶ The engine is up (pid %d): NATS, an orchestrator and a worker", d.engine.pid()))
	if err := wait.Sleep(ctx, beat); err != nil {
		return err
	}
	if _, err := client.Start(ctx, d.engine.client, checkout, order{"telescope", 420}, client.WithID(demoInstance)); err != nil {
		return err
	}
	return d.follow(ctx, isLastBackOff)
}

func (d *demo) crash(ctx context.Context) (err error) {
	if err := wait.Sleep(ctx, beat); err != nil {
		return err
	}
	d.engine.kill()
	d.say(alarm, fmt.Sprintf("✗ kill -9 %d, in the middle of the back-off", d.engine.pid()),
		"NATS, the orchestrator and the worker are gone, with all they had in memory.")
	if err := wait.Sleep(ctx, beat); err != nil {
		return err
	}
	if d.engine, err = startEngineProcess(ctx, d.dir, d.hub, d.stderr); err != nil {
		return err
	}
	d.say(bold, fmt.Sprintf("▶ The engine is restarted (pid %d) and picks up where it was", d.engine.pid()))
	return d.follow(ctx, func(e *events.Event) bool { return e.Type == events.TimerCreated && e.Attempt == 0 })
}

func (d *demo) approve(ctx context.Context) error {
	if err := wait.Sleep(ctx, beat); err != nil {
		return err
	}
	d.say(bold, "▶ A manager approves before the deadline", "durajet raise "+demoInstance+" approved true")
	if _, err := client.Raise(ctx, d.engine.client, demoInstance, approved, true); err != nil {
		return err
	}
	return d.follow(ctx, func(e *events.Event) bool { return e.Type == events.ExecutionCompleted })
}

func (d *demo) conclude(ctx context.Context) (*events.Status, error) {
	status, err := d.engine.client.Status(ctx, demoInstance)
	if err != nil {
		return nil, err
	}
	backOff := d.find(isLastBackOff)
	fired := d.find(func(e *events.Event) bool { return e.Type == events.TimerFired && e.Ref == backOff.Position })
	d.say(cheer, fmt.Sprintf("✓ %s is %s: %s", status.ID, status.Phase, status.Output),
		fmt.Sprintf("The card was charged once, on attempt %d. No attempt was lost or repeated.", backOff.Attempt),
		fmt.Sprintf("The %s back-off took %.2fs, crash and restart included.", spanText(backOff.FireAt.Sub(backOff.Time)), fired.Time.Sub(backOff.Time).Seconds()))
	d.say(faint, `Next: "durajet dev" keeps an engine running, with samples to try.`)
	return status, nil
}

func isLastBackOff(e *events.Event) bool {
	return e.Type == events.TimerCreated && e.Attempt == payingAttempt
}

func (d *demo) find(wanted func(*events.Event) bool) *events.Event {
	if i := slices.IndexFunc(d.history, wanted); i >= 0 {
		return d.history[i]
	}
	return nil
}

// follow shows the history as it grows, until it has an event.
func (d *demo) follow(ctx context.Context, wanted func(*events.Event) bool) error {
	for d.gap(); d.find(wanted) == nil; {
		if err := wait.Sleep(ctx, followEvery); err != nil {
			return err
		}
		history, err := d.engine.client.History(ctx, demoInstance)
		if err != nil {
			return err
		}
		for _, e := range history[len(d.history):] {
			d.show(e, history)
		}
		d.history = history
	}
	return nil
}
