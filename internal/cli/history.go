package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history <instance>", Short: "Show the events of an instance's current run", Args: argumentsAsInUse}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on printing events until the instance ends; with --json, one on each line")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			if *follow {
				return followHistory(ctx, c, out, args[0])
			}
			history, err := readHistory(ctx, c, out, args[0])
			if err != nil {
				return err
			} else if len(history) == 0 {
				return out.result(history)
			}
			rows := [][]string{{"#", "TIME", "EVENT", "DETAIL"}}
			for _, e := range history {
				rows = append(rows, []string{strconv.Itoa(e.Position), timeText(e.Time), e.Type.Short(), detail(e, history)})
			}
			return out.result(history, rows...)
		})
	}
	return cmd
}

func readHistory(ctx context.Context, c *client.Client, out output, id string) ([]*events.Event, error) {
	history, err := c.History(ctx, id)
	if c.DecodeHistory(history); err == nil && len(history) == 0 {
		out.note("no events yet: the instance is Pending")
	}
	return history, err
}

func followHistory(ctx context.Context, c *client.Client, out output, id string) error {
	var run []*events.Event
	return c.Follow(ctx, id, func(turn []*events.Event) error {
		c.DecodeHistory(turn)
		for _, e := range turn {
			if e.Position == 1 {
				run = nil
			}
			run = append(run, e)
			line := fmt.Sprintf("%-4d %s  %-24s %s", e.Position, timeText(e.Time), e.Type.Short(), detail(e, run))
			if err := out.result(e, []string{strings.TrimSpace(line)}); err != nil {
				return err
			}
			e.Input, e.Output = nil, nil // only its name is needed from now on
		}
		return nil
	})
}

// detail says in a line what an event is about and what it carries.
func detail(e *events.Event, history []*events.Event) string {
	about := topic(e)
	if e.Type == events.ExecutionRewound {
		about = fmt.Sprintf("events %d to %d are void", e.Ref, e.Position-1)
	} else if e.Type != events.TimerCreated && e.Ref > 0 && e.Ref <= len(history) {
		about = topic(history[e.Ref-1])
	}
	parts := []string{about, payloadText(e.Output, cellWidth), payloadText(e.CustomStatus, cellWidth)}
	if e.Attempt <= 1 { // a retry's input is that of the first attempt
		parts = append(parts, payloadText(e.Input, cellWidth))
	}
	if e.Type == events.TimerCreated || e.Type == events.TimerMoved {
		parts = append(parts, "due in "+spanText(e.FireAt.Sub(e.Time)))
	}
	switch {
	case e.Block != nil:
		parts = append(parts, events.Clip(e.Block.String(), 2*cellWidth))
	case e.Failure != nil:
		parts = append(parts, events.Clip(e.Failure.Message, cellWidth))
	default:
		parts = append(parts, events.Clip(e.Reason, cellWidth))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func topic(e *events.Event) string {
	name := e.Name
	if e.Type == events.EventSent {
		name += " to " + e.Child
	} else if e.Child != "" {
		name += " as " + e.Child
	}
	switch {
	case e.Type == events.TimerCreated && e.Attempt > 0:
		return fmt.Sprintf("back-off before attempt %d", e.Attempt)
	case e.Type == events.TimerCreated:
		return strings.TrimSpace(fmt.Sprintf("timer %d %s", e.Position, e.Label))
	case e.Attempt > 1:
		return fmt.Sprintf("%s, attempt %d", name, e.Attempt)
	default:
		return name
	}
}

// spanText writes 24h0m0s as 24h.
func spanText(d time.Duration) string {
	text := max(d, 0).Round(time.Millisecond).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}
