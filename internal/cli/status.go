package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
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
	var rows fields
	rows.add("id", s.ID)
	if rows.add("name", s.Name); s.Version > 1 {
		rows.add("version", strconv.Itoa(s.Version))
	}
	rows.add("status", string(s.Phase))
	rows.add("why", s.Why)
	rows.add("custom status", payloadText(s.CustomStatus, fieldWidth))
	rows.add("tags", tagsText(s.Tags)...)
	rows.add("parent", s.Parent)
	rows.add("input", payloadText(s.Input, fieldWidth))
	if s.Phase == events.Completed {
		rows.add("output", payloadText(s.Output, fieldWidth))
	}
	if s.Error != nil {
		rows.add("error", strings.Split(s.Error.Message, "\n")...)
		rows.add("stack", strings.Split(strings.ReplaceAll(s.Error.Stack, "\t", "    "), "\n")...)
	}
	var waits, unread []string
	for _, wait := range s.WaitingOn {
		waits = append(waits, wait.Summary)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Unread)) {
		unread = append(unread, fmt.Sprintf("%s (%d)", name, s.Unread[name]))
	}
	rows.add("waiting on", waits...)
	for _, r := range s.Retries {
		rows.add("retries", retryText(r)...)
	}
	rows.add("unread events", unread...)
	rows.add("created", timeText(s.CreatedAt))
	rows.add("updated", timeText(s.UpdatedAt))
	return o.result(s, rows...)
}

func retryText(r events.Retry) []string {
	lines := []string{fmt.Sprintf("%s (call %d): %s; failed attempts: %d", r.Name, r.Call, r.State, r.Failures)}
	if len(r.Errors) > 1 {
		lines = append(lines, "  first: "+r.First, "  last: "+r.Last)
	}
	for _, e := range r.Errors {
		lines = append(lines, fmt.Sprintf("  %d × %s", e.Count, e.Message))
	}
	return lines
}
