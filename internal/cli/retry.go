package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func retryCommand() *cobra.Command {
	cmd := group("retry", "Act on calls that are being retried",
		retryAct(events.RetryNow, "Make the next attempt now", events.RetryRunning),
		retryAct(events.RetryPause, "Make no attempt until resumed", events.RetryPaused),
		retryAct(events.RetryResume, "Go on after a pause; a parked call gets all its attempts again", events.RetryWaiting),
		retryAct(events.RetryGiveUp, "Fail the call with its last error", events.RetryOver),
		retryAct(events.RetrySupply, "Complete the call with a result", events.RetryOver),
	)
	cmd.Example = `  durajet retry now order-1
  durajet retry resume --activity charge --error "connection refused" --dry-run`
	return cmd
}

// retryAct makes the command of an action. In bulk it passes over the calls whose state is moot.
func retryAct(action events.RetryAction, short string, moot events.RetryState) *cobra.Command {
	cmd := &cobra.Command{Use: string(action) + " [instance]", Short: short, Args: argumentsAsInUse}
	var pick client.RetryPick
	var result string
	cmd.Flags().StringVar(&pick.Activity, "activity", "", "only the calls of this `activity` or child")
	cmd.Flags().StringVar(&pick.Error, "error", "", "only the calls whose last error is of this `kind` or type, or has this in its message")
	cmd.Flags().IntVar(&pick.Call, "call", 0, "only the call with this `number` in the instance's status")
	if action == events.RetrySupply {
		cmd.Flags().StringVar(&result, "result", "", "the `result`: JSON, or @file")
		_ = cmd.MarkFlagRequired("result") // the flag exists
	}
	onlyOnce(cmd, "activity", "error", "call")
	batch := batchFlags(cmd, "retry "+string(action), "activity", "error")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		payload, err := readPayload(cmd, "--result", given(cmd, "result", result))
		if err != nil {
			return err
		}
		act := func(ctx context.Context, c *client.Client, id string, pick client.RetryPick) (client.RetryReceipt, error) {
			if action == events.RetrySupply {
				return c.SupplyJSON(ctx, id, pick, payload)
			}
			return c.Retry(ctx, id, action, pick)
		}
		failed := pick
		failed.FailedOnly = true
		many := bulk.Action{
			Phases: []events.Phase{events.Running},
			Wants: func(s *events.Status) bool {
				return s.MoreRetries > 0 || slices.ContainsFunc(s.Retries, func(r events.Retry) bool { return pick.Picks(&r) && r.State != moot })
			},
			Do: func(ctx context.Context, c *client.Client, s *events.Status) (client.Receipt, error) {
				receipt, err := act(ctx, c, s.ID, failed)
				return receipt.Receipt, err
			},
		}
		return batch.run(args, many, func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := act(ctx, c, args[0], pick)
			if err != nil {
				return err
			}
			return out.receipt(args[0], receipt.Receipt, fmt.Sprintf("retry %s: calls of %s that it reached: %d", action, args[0], receipt.Calls))
		})
	}
	return cmd
}
