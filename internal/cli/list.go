package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List instances, the most recently started first",
		Example: "  durajet list --status failed --tag tenant=acme --since 2h --limit 20",
		Args:    argumentsAsInUse,
	}
	filter := filterFlags(cmd)
	after := cmd.Flags().String("after", "", "go on from the `cursor` that the page before printed")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			picked := filter()
			picked.After = *after
			statuses, next, err := c.ListPage(ctx, picked)
			if err != nil {
				return err
			}
			if next != "" {
				defer out.note("there are more: add --after " + next)
			}
			rows := [][]string{{"ID", "NAME", "STATUS", "CREATED", "DETAIL"}}
			for _, s := range statuses {
				rows = append(rows, []string{s.ID, s.Name, string(s.Phase), timeText(s.CreatedAt), gist(s)})
			}
			return out.table(statuses, "no instances", rows)
		})
	}
	return cmd
}

func gist(s *events.Status) string {
	const width = cellWidth * 3 / 4
	if s.Error != nil {
		return events.Clip(s.Error.Message, width)
	}
	return cmp.Or(events.Clip(s.Why, width), payloadText(s.Output, width))
}
