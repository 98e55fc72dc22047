package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func timerCommand() *cobra.Command {
	cmd := group("timer", "List, fire, move or cancel pending timers",
		timerListCommand(),
		timerAct("fire <instance> <timer>", "Fire a timer, or end a retry's back-off, now", "fired",
			func(ctx context.Context, c *client.Client, args []string) (client.Receipt, error) {
				return c.FireTimer(ctx, args[0], args[1])
			}),
		timerAct("move <instance> <timer> <time>", "Give a timer another time: "+timeHelp, "moved",
			func(ctx context.Context, c *client.Client, args []string) (client.Receipt, error) {
				to, err := parseTime(args[2], ahead, nil)
				if err != nil {
					return client.Receipt{}, err
				}
				return c.MoveTimer(ctx, args[0], args[1], to)
			}),
		timerAct("cancel <instance> <timer>", "Cancel a timer; cancelling a back-off gives its call up", "cancelled",
			func(ctx context.Context, c *client.Client, args []string) (client.Receipt, error) {
				return c.CancelTimer(ctx, args[0], args[1])
			}),
	)
	cmd.Long = cmd.Short + ". A <timer> is its id, its name, or its position in the history."
	return cmd
}

func timerAct(use, short, done string, act func(context.Context, *client.Client, []string) (client.Receipt, error)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: argumentsAsInUse, RunE: func(cmd *cobra.Command, args []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := act(ctx, c, args)
			if err != nil {
				return err
			}
			return out.receipt(args[0], receipt, done+" timer "+args[1]+" of "+args[0])
		})
	}}
}

func timerListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [instance]", Short: "List the pending timers of an instance, or of the hub", Args: argumentsAsInUse}
	limit := limitFlag(cmd, "only the earliest `number`; 0 means all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) (err error) {
			var timers []events.Timer
			if len(args) == 0 {
				timers, err = c.AllTimers(ctx, limit())
			} else if timers, err = c.Timers(ctx, args[0]); limit() > 0 {
				timers = timers[:min(limit(), len(timers))]
			}
			if err != nil {
				return err
			}
			rows := [][]string{{"ID", "NAME", "INSTANCE", "FIRES AT", "IN"}}
			for _, t := range timers {
				rows = append(rows, []string{t.ID, t.Name, t.Instance, timeText(t.FireAt), spanText(time.Until(t.FireAt).Round(time.Second))})
			}
			return out.table(timers, "no pending timers", rows)
		})
	}
	return cmd
}
