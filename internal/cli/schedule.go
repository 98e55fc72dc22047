package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/schedule"
)

func scheduleCommand() *cobra.Command {
	return group("schedule", "Start instances by the clock",
		scheduleSaveCommand(), scheduleListCommand(), scheduleShowCommand(),
		scheduleAct("pause", "Skip a schedule's ticks until it is resumed", "paused", (*client.Client).PauseSchedule),
		scheduleAct("resume", "Let a paused schedule go on", "resumed", (*client.Client).ResumeSchedule),
		scheduleTriggerCommand(), scheduleBackfillCommand(),
		scheduleAct("delete", "End a schedule; the instances that it has started go on", "deleted", (*client.Client).DeleteSchedule),
		scheduleNextCommand(),
	)
}

func scheduleAct(verb, short, done string, act func(*client.Client, context.Context, string) (client.Receipt, error)) *cobra.Command {
	return &cobra.Command{Use: verb + " <schedule>", Short: short, Args: argumentsAsInUse, RunE: func(cmd *cobra.Command, args []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := act(c, ctx, args[0])
			if err != nil {
				return err
			}
			return out.receipt(args[0], receipt, done+" schedule "+args[0])
		})
	}}
}

func scheduleSaveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "save <schedule> <orchestration> [input]",
		Aliases: []string{"create"},
		Short:   "Create a schedule, or change one",
		Long:    "Create a schedule, or change one. Saving again neither repeats nor loses a tick.\n\nThe input is optional. " + payloadHelp,
		Example: `  durajet schedule save morning hello '"Tokyo"' --cron '30 9 * * mon-fri' --tz Asia/Tokyo`,
		Args:    argumentsAsInUse,
	}
	var spec schedule.Spec
	flags := cmd.Flags()
	flags.StringVar(&spec.Cron, "cron", "", "a cron `expression`")
	flags.StringVar(&spec.Zone, "tz", "", "its time `zone`, such as America/New_York (default UTC)")
	durationFlag(cmd, "every", "an `interval`, in place of --cron", (*time.Duration)(&spec.Every))
	durationFlag(cmd, "jitter", "put each start off by up to this `long`", (*time.Duration)(&spec.Jitter))
	choiceFlag(cmd, "overlap", "the `policy` for a tick while an earlier instance runs (default skip)",
		[]schedule.Overlap{schedule.Skip, schedule.Queue, schedule.Allow, schedule.Replace}, func(o schedule.Overlap) { spec.Overlap = o })
	choiceFlag(cmd, "catch-up", "the `policy` for ticks that were missed (default latest)",
		[]schedule.CatchUp{schedule.All, schedule.Latest, schedule.None}, func(c schedule.CatchUp) { spec.CatchUp = c })
	durationFlag(cmd, "grace", "how `late` a tick can be and not count as missed (default 1m, or half the interval)", (*time.Duration)(&spec.Grace))
	flags.IntVar(&spec.Version, "version", 0, "start this `version` of the orchestration in place of the newest")
	spec.Tags = tagFlag(cmd, "give its instances the tag")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		spec.Orchestration = args[1]
		if spec.Input, err = readPayload(cmd, "input", args[2:]); err == nil {
			err = spec.Validate()
		}
		if err != nil {
			return err
		}
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			receipt, err := c.SaveSchedule(ctx, args[0], spec)
			if err != nil {
				return err
			}
			return out.receipt(args[0], receipt, "saved schedule "+args[0])
		})
	}
	return cmd
}

func scheduleTriggerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "trigger <schedule>", Short: "Add a tick for now", Args: argumentsAsInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
				id, receipt, err := c.TriggerSchedule(ctx, args[0])
				if err != nil {
					return err
				}
				return out.receipt(id, receipt, "triggered schedule "+args[0]+" as "+id)
			})
		},
	}
}

func scheduleBackfillCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backfill <schedule>", Short: "Run the ticks of a stretch of the past that have no instance", Args: argumentsAsInUse}
	var from, through time.Time
	timeFlag(cmd, "from", ago, "the first `time`", &from)
	timeFlag(cmd, "through", ago, "the last `time` (default now)", &through)
	_ = cmd.MarkFlagRequired("from") // the flag exists
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if through.IsZero() {
			through = time.Now()
		}
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			ticks, err := c.BackfillSchedule(ctx, args[0], from, through)
			if err != nil {
				return err
			}
			return out.result(append([]time.Time{}, ticks...), []string{fmt.Sprintf("ticks queued for schedule %s: %d", args[0], len(ticks))})
		})
	}
	return cmd
}

// maxPreview bounds the ticks of one preview.
const maxPreview = 100_000

func scheduleNextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "next <cron>",
		Short:   "Preview the ticks of a cron expression, with no server",
		Example: "  durajet schedule next '30 2 * * *' --tz America/New_York --after 2027-03-13 --count 3",
		Args:    argumentsAsInUse,
	}
	zone := cmd.Flags().String("tz", "", "the time `zone`, such as America/New_York (default UTC)")
	after := cmd.Flags().String("after", "0s", "begin after this `time`: "+timeHelp+"; one with no offset is in the zone")
	count := cmd.Flags().Uint("count", 5, "how many ticks")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ticks, err := schedule.Cron(args[0], *zone)
		if err != nil {
			return err
		}
		tick, err := parseTime(*after, ahead, ticks.Zone())
		if err != nil {
			return fmt.Errorf("--after: %w", err)
		}
		if *count > maxPreview {
			return fmt.Errorf("--count: the limit is %d", maxPreview)
		}
		times, rows := []time.Time{}, [][]string{}
		for range *count {
			if tick = ticks.After(tick); tick.IsZero() || tick.Year() > 9999 {
				break
			}
			times, rows = append(times, tick), append(rows, []string{tick.Format(time.RFC3339), tick.Format("Mon MST")})
		}
		return outputOf(cmd).result(times, rows...)
	}
	return cmd
}
