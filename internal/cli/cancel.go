package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
)

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel <instance>",
		Short: "Ask an instance to stop, and let its code clean up",
		Args:  argumentsAsInUse,
	}
	reason := cmd.Flags().String("reason", "", "`text` to keep in the history")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := c.Cancel(ctx, args[0], *reason)
			if err != nil {
				return err
			}
			return out.receipt(args[0], receipt, "asked "+args[0]+" to stop")
		})
	}
	return cmd
}
