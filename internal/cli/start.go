package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/traceparent"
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
	startOptions := startFlags(cmd)
	wait := cmd.Flags().Bool("wait", false, "wait for the end, print the status, and exit 0 only for Completed")
	timeout := timeoutFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := startOptions()
		if err != nil {
			return err
		}
		if *timeout != 0 && !*wait {
			return errors.New("--timeout needs --wait")
		}
		input, err := readPayload(cmd, "input", args[1:])
		if err != nil {
			return err
		}
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			limited, cancel := timeout.limit(ctx)
			defer cancel()
			run, err := c.StartJSON(traceparent.Into(limited, os.Getenv("TRACEPARENT")), args[0], input, options...)
			if err != nil {
				return err
			}
			sentence := fmt.Sprintf("started %s as %s", args[0], run.ID)
			if run.Joined {
				sentence = run.ID + " was running, and got the event"
			} else if !run.Decided {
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

func startFlags(cmd *cobra.Command) func() ([]client.StartOption, error) {
	flags := cmd.Flags()
	id := flags.String("id", "", "the instance's `id`, which makes the start safe to repeat; generated if not given")
	reuse := flags.Bool("reuse", false, "replace a finished instance with the same id, and discard its history")
	var replaceable []events.Phase
	choiceFlag(cmd, "reuse-if", "as --reuse, for an instance with this `status`; repeat it for more", mail.FinalPhases(),
		func(p events.Phase) { replaceable = append(replaceable, p) })
	var at time.Time
	timeFlag(cmd, "at", ahead, "keep it Pending until this `time`", &at)
	tags := tagFlag(cmd, "give it the tag")
	version := flags.Int("version", 0, "start this `version` of the orchestration in place of the newest")
	event := flags.String("event", "", "raise this `event` with the start, or on the instance if it is running")
	data := flags.String("event-data", "", "the event's `data`: JSON, or @file")
	return func() ([]client.StartOption, error) {
		options := []client.StartOption{client.WithStartAt(at), client.WithTags(tags), client.WithVersion(*version)}
		if flags.Changed("id") {
			options = append(options, client.WithID(*id))
		}
		if *reuse || len(replaceable) > 0 {
			if options = append(options, client.WithReuse(replaceable...)); *id == "" {
				return nil, errors.New("--reuse needs --id")
			}
		}
		payload, err := readPayload(cmd, "--event-data", given(cmd, "event-data", *data))
		if flags.Changed("event") {
			options = append(options, client.WithEventJSON(*event, payload))
		} else if payload != nil {
			err = errors.New("--event-data needs --event")
		}
		return options, err
	}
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
