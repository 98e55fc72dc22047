package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait <instance>",
		Short: "Wait until an instance ends or is blocked",
		Long:  "Wait until an instance ends or is blocked, print its status, and exit 0 only for Completed.",
		Args:  argumentsAsInUse,
	}
	timeout := timeoutFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			limited, cancel := timeout.limit(ctx)
			defer cancel()
			status, err := c.Status(ctx, args[0])
			if err == nil && !status.Phase.Final() {
				if len(status.WaitingOn) > 0 && status.WaitingOn[0].Kind == events.WaitOrchestrator {
					out.note("waiting on " + status.WaitingOn[0].Summary)
				}
				status, err = c.Wait(limited, args[0])
			}
			return reportEnd(ctx, c, out, args[0], status, err)
		})
	}
	return cmd
}

// reportEnd prints how a wait came out. After a timeout that is the status so far.
func reportEnd(ctx context.Context, c *client.Client, out output, id string, status *events.Status, waitErr error) error {
	if errors.Is(waitErr, errTimedOut) {
		if status, _ = c.Status(ctx, id); status == nil {
			return waitErr
		}
	} else if waitErr != nil {
		return waitErr
	}
	switch err := out.status(status); {
	case err != nil || status.Phase == events.Completed:
		return err
	case waitErr != nil:
		return fmt.Errorf("%w; %s is %s", waitErr, id, status.Phase)
	default:
		return fmt.Errorf("%s is %s", id, status.Phase)
	}
}

var errTimedOut = errors.New("timed out")

// timeout is the value of --timeout. Zero means none.
type timeout time.Duration

func timeoutFlag(cmd *cobra.Command) *timeout {
	t := new(timeout)
	cmd.Flags().Var(t, "timeout", "stop waiting after this long, such as 30s; the instance goes on")
	return t
}

func (t *timeout) Type() string   { return "duration" }
func (t *timeout) String() string { return time.Duration(*t).String() }

func (t *timeout) Set(text string) error {
	d, err := config.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("not a duration with a unit, such as 500ms, 30s or 2m")
	}
	*t = timeout(d)
	return nil
}

func (t *timeout) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if *t == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, time.Duration(*t), fmt.Errorf("%w after %s", errTimedOut, t))
}
