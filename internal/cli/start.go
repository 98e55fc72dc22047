package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func startCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start <orchestration> [input]",
		Short: "Start an instance",
		Long:  "Start an instance with an input. " + payloadHelp,
		Example: `  durajet start hello '"Tokyo"' --wait
  durajet start approval @request.json --id order-1`,
		Args: argumentsAsInUse,
	}
	id := cmd.Flags().String("id", "", "the instance's `id`, which makes the start safe to repeat; generated if not given")
	reuse := cmd.Flags().Bool("reuse", false, "replace a finished instance with the same id, and discard its history")
	wait := cmd.Flags().Bool("wait", false, "wait for the end, print the status, and exit 0 only for Completed")
	timeout := timeoutFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var options []client.StartOption
		if cmd.Flags().Changed("id") {
			options = append(options, client.WithID(*id))
		}
		if *reuse {
			options = append(options, client.WithReuse())
		}
		switch {
		case *reuse && *id == "":
			return errors.New("--reuse needs --id")
		case *timeout != 0 && !*wait:
			return errors.New("--timeout needs --wait")
		}
		input, err := readPayload(cmd, "input", args[1:])
		if err != nil {
			return err
		}
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			limited, cancel := timeout.limit(ctx)
			defer cancel()
			run, err := c.StartJSON(limited, args[0], input, options...)
			if err != nil {
				return err
			}
			sentence := fmt.Sprintf("started %s as %s", args[0], run.ID)
			if !run.Decided {
				sentence = run.ID + ": " + undecided
			}
			if *wait || out.json && !run.Decided {
				out.note(sentence)
			}
			if *wait {
				status, err := run.Wait(limited)
				return reportEnd(ctx, c, out, run.ID, status, err)
			}
			status := statusAtStart(ctx, c, run, args[0], input)
			if status.Block != nil {
				out.note(fmt.Sprintf("%s is Blocked: %s", run.ID, status.Block))
			}
			return out.result(status, []string{sentence})
		})
	}
	return cmd
}

// statusAtStart cannot fail, because the start is stored and the caller must learn its id. Until the start
// is decided, the hub's status of that id can be another instance's.
func statusAtStart(ctx context.Context, c *client.Client, run *client.Run[json.RawMessage], name string, input json.RawMessage) *events.Status {
	if run.Decided {
		if status, err := c.Status(ctx, run.ID); err == nil {
			return status
		}
	}
	now := time.Now().UTC()
	return &events.Status{ID: run.ID, Name: name, Phase: events.Pending, Input: input, WaitingOn: []events.Wait{}, CreatedAt: now, UpdatedAt: now}
}
