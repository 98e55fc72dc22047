package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func breakerCommand() *cobra.Command {
	var reason string
	open := breakerAct("open", "Hold the tasks of an activity that has a breaker or a limit, until it is closed", "opened",
		func(ctx context.Context, c *client.Client, activity, key string) (client.Receipt, error) {
			return c.OpenBreaker(ctx, activity, key, reason)
		})
	open.Flags().StringVar(&reason, "reason", "", "`text` to show beside it")
	return group("breaker", "See breakers and limits, and open or close a breaker", breakerListCommand(), open,
		breakerAct("close", "Let the held tasks go, within the activity's limits", "closed",
			func(ctx context.Context, c *client.Client, activity, key string) (client.Receipt, error) {
				return c.CloseBreaker(ctx, activity, key)
			}))
}

func breakerAct(verb, short, done string, act func(ctx context.Context, c *client.Client, activity, key string) (client.Receipt, error)) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " <activity>", Short: short, Args: argumentsAsInUse}
	key := cmd.Flags().String("key", "", "the `key`, for an activity that has a breaker for each")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := act(ctx, c, args[0], *key)
			if err != nil {
				return err
			}
			return out.receipt(args[0], receipt, strings.TrimSuffix(done+" the breaker of "+args[0]+" for "+*key, " for "))
		})
	}
	return cmd
}

func breakerListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the breakers and limits that are in use", Args: argumentsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
				gates, err := c.Gates(ctx)
				if err != nil {
					return err
				}
				rows := [][]string{{"ACTIVITY", "KEY", "STATE", "WAITING", "RUNNING", "LIMIT", "UNTIL", "REASON"}}
				for _, g := range gates {
					rows = append(rows, []string{
						g.Activity, g.Key, string(g.State), strconv.Itoa(g.Waiting), strconv.Itoa(g.Running),
						limitText(g.Rules), timeText(g.Until), events.Clip(g.Reason, cellWidth/2),
					})
				}
				return out.table(gates, "no breaker or limit is in use", rows)
			})
		},
	}
}

func limitText(rules events.Gate) string {
	var parts []string
	if rules.AtOnce > 0 {
		parts = append(parts, fmt.Sprint(rules.AtOnce, " at once"))
	}
	if rules.PerSecond > 0 {
		parts = append(parts, fmt.Sprint(rules.PerSecond, "/s"))
	}
	return strings.Join(parts, ", ")
}
