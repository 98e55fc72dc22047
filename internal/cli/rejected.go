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
	limit := limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			rejections, err := c.Rejected(ctx, limit())
			if err != nil {
				return err
			}
			if len(rejections) == 0 && !out.json {
				out.note("no rejected messages")
				return nil
			}
			rows := [][]string{{"TIME", "SUBJECT", "REASON"}}
			for _, r := range rejections {
				rows = append(rows, []string{timeText(r.Time), events.Clip(r.Subject, cellWidth/2), r.Reason})
			}
			return out.result(rejections, rows...)
		})
	}
	return cmd
}
