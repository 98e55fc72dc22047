package cli

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List instances, the most recently started first",
		Args:  argumentsAsInUse,
	}
	status := cmd.Flags().String("status", "", "only those with this `status`: "+phaseNames())
	name := cmd.Flags().String("name", "", "only those of this `orchestration`")
	limit := limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		phase, err := parsePhase(*status)
		if err != nil {
			return err
		}
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			statuses, err := c.List(ctx, client.Filter{Status: phase, Name: *name, Limit: limit()})
			if err != nil {
				return err
			}
			if len(statuses) == 0 && !out.json {
				out.note("no instances")
				return nil
			}
			rows := [][]string{{"ID", "NAME", "STATUS", "CREATED", "DETAIL"}}
			for _, s := range statuses {
				rows = append(rows, []string{s.ID, s.Name, string(s.Phase), timeText(s.CreatedAt), gist(s)})
			}
			return out.result(statuses, rows...)
		})
	}
	return cmd
}

func gist(s *events.Status) string {
	const width = cellWidth / 2
	switch {
	case s.Error != nil:
		return events.Clip(s.Error.Message, width)
	case len(s.WaitingOn) > 0:
		return events.Clip("waiting on "+s.WaitingOn[0].Summary, width)
	default:
		return payloadText(s.Output, width)
	}
}

func limitFlag(cmd *cobra.Command) func() int {
	limit := cmd.Flags().Uint("limit", 0, "show only the latest `number`; 0 shows all")
	return func() int { return int(min(*limit, math.MaxInt32)) }
}

func parsePhase(text string) (events.Phase, error) {
	for _, phase := range append(events.Phases(), "") {
		if strings.EqualFold(text, string(phase)) {
			return phase, nil
		}
	}
	return "", fmt.Errorf("--status: %q is not one of %s", text, phaseNames())
}

func phaseNames() string {
	var names []string
	for _, phase := range events.Phases() {
		names = append(names, string(phase))
	}
	return strings.Join(names, ", ")
}
