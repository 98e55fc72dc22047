package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
)

func raiseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "raise <instance> <event> [data]",
		Short:   "Send an event to an instance",
		Long:    "Send an event to an instance, with data. " + payloadHelp,
		Example: "  durajet raise order-1 approved true",
		Args:    argumentsAsInUse,
	}
	var key string
	keyFlag(cmd, "makes the raise safe to repeat: events with one `key` are delivered once", &key)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, event := args[0], args[1]
		data, err := readPayload(cmd, "data", args[2:])
		if err != nil {
			return err
		}
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := c.RaiseJSON(ctx, id, event, data, client.WithKey(key))
			if err != nil {
				return err
			}
			return out.receipt(id, receipt, "raised "+event+" on "+id)
		})
	}
	return cmd
}
