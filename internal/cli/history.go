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
	return &cobra.Command{
		Use:   "history <instance>",
		Short: "Show the events of an instance's current run",
		Args:  argumentsAsInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
				history, err := c.History(ctx, args[0])
				if err != nil {
					return err
				}
				if c.DecodeHistory(history); len(history) == 0 {
					out.note("no events yet: the instance is Pending")
					return out.result(history)
				}
				rows := [][]string{{"#", "TIME", "EVENT", "DETAIL"}}
				for _, e := range history {
					rows = append(rows, []string{strconv.Itoa(e.Position), timeText(e.Time), e.Type.Short(), detail(e, history)})
				}
				return out.result(history, rows...)
			})
		},
	}
}

// detail says in a line what an event is about and what it carries.
func detail(e *events.Event, history []*events.Event) string {
	about := topic(e)
	if e.Type != events.TimerCreated && e.Ref > 0 && e.Ref <= len(history) {
		about = topic(history[e.Ref-1])
	}
	parts := []string{about, payloadText(e.Output, cellWidth)}
	if e.Attempt <= 1 { // a retry's input is that of the first attempt
		parts = append(parts, payloadText(e.Input, cellWidth))
	}
	if e.Type == events.TimerCreated {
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
	if e.Child != "" {
		name += " as " + e.Child
	}
	switch {
	case e.Type == events.TimerCreated && e.Attempt > 0:
		return fmt.Sprintf("back-off before attempt %d", e.Attempt)
	case e.Type == events.TimerCreated:
		return fmt.Sprintf("timer %d", e.Position)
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
