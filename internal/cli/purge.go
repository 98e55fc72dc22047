package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/pkg/client"
)

func purgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "purge [instance]",
		Short:   "Delete a finished instance for good, after asking",
		Example: "  durajet purge order-1 --children\n  durajet purge --status completed --until 720h --dry-run",
		Args:    argumentsAsInUse,
	}
	children := cmd.Flags().Bool("children", false, "purge its children too, and theirs")
	batch := batchFlags(cmd, "purge")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *children {
			batch.besides = ", with their children"
		}
		return batch.run(args, bulk.Purge(*children), func(ctx context.Context, c *client.Client, out output) error {
			id, what := args[0], args[0]
			var options []client.PurgeOption
			if *children {
				what, options = what+" and its children", append(options, client.WithChildren())
			}
			switch status, err := c.Status(ctx, id); {
			case errors.Is(err, history.ErrUnreadable): // a purge is the one way to be rid of it
			case err != nil:
				return err
			case !status.Phase.Final():
				return fmt.Errorf("instance %q is %s; terminate it before purging it", id, status.Phase)
			default:
				options = append(options, client.OnlyRun(status.FirstRun))
			}
			if err := batch.confirm(out, what); err != nil {
				return err
			}
			count, err := c.Purge(ctx, id, options...)
			if err != nil {
				return err
			}
			return out.result(struct {
				ID     string `json:"id"`
				Purged int    `json:"purged"`
			}{id, count}, []string{"purged " + instances(count)})
		})
	}
	return cmd
}
