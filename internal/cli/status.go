package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status <instance>",
		Short: "Show an instance's state and what it waits on",
		Args:  argumentsAsInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
				status, err := c.Status(ctx, args[0])
				if err != nil {
					return err
				}
				return out.status(status)
			})
		},
	}
}

func (o output) status(s *events.Status) error {
	var rows [][]string
	add := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				rows, label = append(rows, []string{label, line}), ""
			}
		}
	}
	add("id", s.ID)
	add("name", s.Name)
	add("status", string(s.Phase))
	add("parent", s.Parent)
	add("input", payloadText(s.Input, fieldWidth))
	if s.Phase == events.Completed {
		add("output", payloadText(s.Output, fieldWidth))
	}
	if s.Error != nil {
		add("error", strings.Split(s.Error.Message, "\n")...)
		add("stack", strings.Split(strings.ReplaceAll(s.Error.Stack, "\t", "    "), "\n")...)
	}
	var waits, unread []string
	for _, wait := range s.WaitingOn {
		waits = append(waits, wait.Summary)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Unread)) {
		unread = append(unread, fmt.Sprintf("%s (%d)", name, s.Unread[name]))
	}
	add("waiting on", waits...)
	add("unread events", unread...)
	add("created", timeText(s.CreatedAt))
	add("updated", timeText(s.UpdatedAt))
	return o.result(s, rows...)
}
