package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/schedule"
)

func scheduleListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the schedules", Args: argumentsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
				schedules, err := c.Schedules(ctx)
				if err != nil {
					return err
				}
				rows := [][]string{{"NAME", "STARTS", "WHEN", "NEXT", "STARTED", "SKIPPED"}}
				for _, s := range schedules {
					rows = append(rows, []string{s.Name, s.Orchestration, timing(s), nextText(s), strconv.Itoa(s.Started), strconv.Itoa(s.Skipped)})
				}
				return out.table(schedules, "no schedules", rows)
			})
		},
	}
}

func timing(s schedule.Summary) string {
	if s.Every > 0 {
		return "every " + spanText(time.Duration(s.Every))
	}
	return strings.TrimSpace(s.Cron + " " + s.Zone)
}

func nextText(s schedule.Summary) string {
	if s.Paused {
		return "paused"
	}
	return timeText(s.Next)
}

func scheduleShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show <schedule>", Short: "Show a schedule, and what became of its latest ticks", Args: argumentsAsInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
				d, err := c.Schedule(ctx, args[0])
				if err != nil {
					return err
				}
				return out.result(d, scheduleFields(d)...)
			})
		},
	}
}

func scheduleFields(d *schedule.Description) (rows fields) {
	rows.add("name", d.Name)
	rows.add("starts", d.Orchestration)
	rows.add("input", payloadText(d.Spec.Input, fieldWidth))
	rows.add("tags", tagsText(d.Spec.Tags)...)
	if rows.add("when", timing(d.Summary)); d.Spec.Jitter > 0 {
		rows.add("jitter", d.Spec.Jitter.String())
	}
	rows.add("overlap", string(cmp.Or(d.Spec.Overlap, schedule.Skip)))
	rows.add("catch-up", string(cmp.Or(d.Spec.CatchUp, schedule.Latest)))
	rows.add("next", nextText(d.Summary))
	if rows.add("running", d.Running...); len(d.Queued) > 0 {
		rows.add("queued", fmt.Sprintf("%d, from %s", len(d.Queued), timeText(d.Queued[0])))
	}
	var skipped, ticks []string
	for _, reason := range slices.Sorted(maps.Keys(d.SkippedBy)) {
		skipped = append(skipped, fmt.Sprintf("%d × %s", d.SkippedBy[reason], reason))
	}
	for _, r := range d.Records {
		outcome := "started " + r.Instance
		if r.Skipped != "" {
			outcome = strings.TrimSuffix("skipped: "+string(r.Skipped)+": "+r.Detail, ": ")
		}
		if r.Count > 1 {
			outcome += fmt.Sprintf(" (%d ticks, through %s)", r.Count, timeText(r.Through))
		}
		ticks = append(ticks, timeText(r.Tick)+"  "+outcome)
	}
	rows.add("started", strconv.Itoa(d.Started))
	rows.add("skipped", skipped...)
	rows.add("latest ticks", ticks...)
	return rows
}
