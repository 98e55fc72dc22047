package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func rejectedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rejected",
		Short: "List the messages that could not be used, and why",
		Long:  "List the messages that could not be used and whose senders were not told, oldest first. --json has their bodies.",
		Args:  argumentsAsInUse,
	}
	limit := limitFlag(cmd, "only the latest `number`; 0 means all")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			rejections, err := c.Rejected(ctx, limit())
			if err != nil {
				return err
			}
			rows := [][]string{{"TIME", "SUBJECT", "REASON"}}
			for _, r := range rejections {
				rows = append(rows, []string{timeText(r.Time), events.Clip(r.Subject, cellWidth/2), r.Reason})
			}
			return out.table(rejections, "no rejected messages", rows)
		})
	}
	return cmd
}
