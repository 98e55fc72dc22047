package cli

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/schedule"
)

const (
	maxCompletions     = 50
	completionPatience = 2 * time.Second
)

// completeArguments lets a shell complete the instance or the schedule that a command takes first.
func completeArguments(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		completeArguments(sub)
	}
	words := strings.Fields(cmd.Use)
	if len(words) < 2 {
		return
	}
	switch strings.Trim(words[1], "<>[]") {
	case "instance":
		cmd.ValidArgsFunction = completeIDs("")
	case "schedule":
		cmd.ValidArgsFunction = completeIDs(schedule.InstanceID(""))
	}
}

func completeIDs(prefix string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		_ = withHub(cmd, func(ctx context.Context, c *client.Client, _ output) error { // with no hub there is nothing to offer
			ctx, cancel := context.WithTimeout(ctx, completionPatience)
			defer cancel()
			page, err := c.Page(ctx, client.Filter{IDPrefix: prefix + typed, Limit: maxCompletions})
			if err != nil {
				return err
			}
			for _, s := range page.Instances {
				// An id is anyone's text, and a shell may put it on the command line as it stands.
				if id := strings.TrimPrefix(s.ID, prefix); shellSafe.MatchString(id) {
					ids = append(ids, cobra.CompletionWithDesc(id, string(s.Phase)))
				}
			}
			return nil
		})
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}

var shellSafe = regexp.MustCompile(`^[\pL\pN_.:/@+=,-]+$`)
