package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func retryCommand() *cobra.Command {
	cmd := group("retry", "Act on calls that are being retried",
		retryAct(events.RetryNow, "Make the next attempt now"),
		retryAct(events.RetryPause, "Make no attempt until resumed"),
		retryAct(events.RetryResume, "Go on after a pause; a parked call gets all its attempts again"),
		retryAct(events.RetryGiveUp, "Fail the call with its last error"),
		retryAct(events.RetrySupply, "Complete the call with a result"),
	)
	cmd.Example = `  durajet retry now order-1
  durajet retry resume --activity charge --error "connection refused" --dry-run`
	return cmd
}

func retryAct(action events.RetryAction, short string) *cobra.Command {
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
		order := bulk.RetryOrder{Action: action, Pick: pick, Result: payload}
		return batch.run(args, bulk.Retry(order), func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := order.Send(ctx, c, args[0])
			if err != nil {
				return err
			}
			return out.receipt(args[0], receipt.Receipt, fmt.Sprintf("retry %s: calls of %s that it reached: %d", action, args[0], receipt.Calls))
		})
	}
	return cmd
}
