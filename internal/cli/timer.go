package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
)

func timerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "timer", Short: "Act on an instance's timers"}
	cmd.AddCommand(&cobra.Command{
		Use:   "fire <instance> <timer>",
		Short: "Fire a timer, or end a retry's back-off, now; status shows its number",
		Args:  argumentsAsInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
				receipt, err := c.FireTimer(ctx, args[0], args[1])
				if err != nil {
					return err
				}
				return out.receipt(args[0], receipt, "fired timer "+args[1]+" of "+args[0])
			})
		},
	})
	return cmd
}
