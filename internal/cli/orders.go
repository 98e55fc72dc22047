package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

type orderMethod = func(*client.Client, context.Context, string, string) (client.Receipt, error)

// orderCommands are the commands that take only a reason.
func orderCommands() []*cobra.Command {
	live := []events.Phase{events.Pending, events.Running, events.Blocked, events.Suspended}
	return []*cobra.Command{
		orderCommand("cancel", "Ask an instance to stop, and let its code clean up", "asked %s to stop", (*client.Client).Cancel, live...),
		orderCommand("terminate", "End an instance at once, running none of its code", "terminated %s", (*client.Client).Terminate, live...),
		orderCommand("suspend", "Stop an instance's code, and hold its events and results", "suspended %s", (*client.Client).Suspend, live[:3]...),
		orderCommand("resume", "Let a suspended instance go on", "resumed %s", (*client.Client).Resume, events.Suspended),
		orderCommand("rewind", "Run a failed instance again from its failure", "rewound %s", (*client.Client).Rewind, events.Failed),
	}
}

func orderCommand(verb, short, accepted string, method orderMethod, phases ...events.Phase) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " [instance]", Short: short, Args: argumentsAsInUse}
	reason := cmd.Flags().String("reason", "", "`text` to keep in the history")
	batch := batchFlags(cmd, verb)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		action := bulk.Order(method, *reason, phases...)
		action.ThroughParents = verb == "rewind"
		return batch.run(args, action, func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := method(c, ctx, args[0], *reason)
			if err != nil {
				return err
			}
			return out.receipt(args[0], receipt, fmt.Sprintf(accepted, args[0]))
		})
	}
	return cmd
}
