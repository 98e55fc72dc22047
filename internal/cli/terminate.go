package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
)

func terminateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "terminate <instance>",
		Short: "End an instance at once, running none of its code",
		Args:  argumentsAsInUse,
	}
	reason := cmd.Flags().String("reason", "", "`text` to keep in the history")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := c.Terminate(ctx, args[0], *reason)
			if err != nil {
				return err
			}
			return out.receipt(args[0], receipt, "terminated "+args[0])
		})
	}
	return cmd
}
