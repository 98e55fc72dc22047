package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/pkg/client"
)

const bulkHelp = "\n\nWith a filter or --all in place of an instance, it acts on each that is picked, and asks first."

// batch is the flags of a command that takes one instance, or a filter.
type batch struct {
	cmd              *cobra.Command
	verb             string
	filter           func() client.Filter
	all, yes, dryRun *bool
	// narrowers are the command's own flags that pick instances, and that one instance can have too.
	narrowers []string
	// besides is what the question adds to the count of instances.
	besides string
}

func batchFlags(cmd *cobra.Command, verb string, narrowers ...string) *batch {
	cmd.Long = cmd.Short + "." + bulkHelp
	b := &batch{
		cmd: cmd, verb: verb, filter: filterFlags(cmd), narrowers: narrowers,
		all:    cmd.Flags().Bool("all", false, "pick every instance"),
		yes:    cmd.Flags().BoolP("yes", "y", false, "do not ask first"),
		dryRun: cmd.Flags().Bool("dry-run", false, "list the instances that it would act on, and do nothing"),
	}
	cmd.Flag("limit").Usage = "only the latest `number`"
	return b
}

// run calls one for an instance, or else does action to those that the filter picks.
func (b *batch) run(args []string, action bulk.Action, one func(context.Context, *client.Client, output) error) error {
	if err := b.check(len(args) > 0); err != nil {
		return err
	}
	if len(args) > 0 {
		return withHub(b.cmd, one)
	}
	return withHub(b.cmd, func(ctx context.Context, c *client.Client, out output) error {
		plan, err := bulk.Pick(ctx, c, b.filter(), action)
		if err != nil {
			return err
		}
		if *b.dryRun {
			rows := [][]string{{"ID", "NAME", "STATUS", "CREATED"}}
			for _, s := range plan.Instances {
				rows = append(rows, []string{s.ID, s.Name, string(s.Phase), timeText(s.CreatedAt)})
			}
			defer out.note(fmt.Sprintf("would %s %s%s", b.verb, instances(len(plan.Instances)), b.besides))
			return out.table(plan.Instances, "none is picked", rows)
		}
		if count := len(plan.Instances); count > 0 {
			if err := b.confirm(out, fmt.Sprintf("%s of hub %s%s", instances(count), c.Hub(), b.besides)); err != nil {
				return err
			}
		}
		bar := progressbar.NewOptions(max(len(plan.Instances), 1), progressbar.OptionSetWriter(out.stderr), progressbar.OptionSetDescription(b.verb),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetVisibility(terminalWidth(out.stderr) > 0))
		report := plan.Run(service.UntilSignal(), c, func() { _ = bar.Add(1) }) // a bar that cannot be drawn stops nothing
		_ = bar.Finish()
		if err = out.report(report); err == nil && report.Undecided > 0 && b.verb == "purge" {
			return client.ErrUndecided
		}
		return err
	})
}

func (b *batch) check(single bool) error {
	flags := b.cmd.Flags()
	filtered := slices.ContainsFunc(filterNames, flags.Changed)
	for _, name := range append([]string{"name", "id-prefix"}, b.narrowers...) {
		if flags.Changed(name) && strings.TrimSpace(flags.Lookup(name).Value.String()) == "" { // as when a shell variable is not set
			return fmt.Errorf("--%s is empty, which would pick everything; for that, use --all", name)
		}
	}
	switch {
	case flags.Changed("limit") && b.filter().Limit == 0:
		return errors.New("--limit is 0; for no limit, leave it out")
	case single && (filtered || *b.all || *b.dryRun || flags.Changed("limit")):
		return errors.New("give an instance or a filter, not both; --dry-run and --limit go with a filter")
	case !single && !filtered && !*b.all && !slices.ContainsFunc(b.narrowers, flags.Changed):
		return fmt.Errorf("missing <instance>: name one, or pick some with --%s or --all", strings.Join(slices.Concat(b.narrowers, filterNames), ", --"))
	}
	return nil
}

// confirm asks, unless --yes has answered. No answer is no.
func (b *batch) confirm(out output, what string) error {
	if *b.yes {
		return nil
	}
	fmt.Fprintf(out.stderr, "%s %s? [y/N] ", b.verb, printable(what))
	answer, err := bufio.NewReader(b.cmd.InOrStdin()).ReadString('\n')
	if err != nil {
		fmt.Fprintln(out.stderr)
	}
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errors.New("not confirmed, so nothing was done; --yes answers for you")
	}
	return nil
}

func instances(count int) string {
	if count == 1 {
		return "1 instance"
	}
	return fmt.Sprintf("%d instances", count)
}

func (o output) report(r *bulk.Report) error {
	sentence := fmt.Sprintf("done for %d of %s", r.Done, instances(r.Matched))
	if r.Changed > 0 {
		sentence += fmt.Sprintf("; %d had moved on, by themselves or with their parents", r.Changed)
	}
	if r.Undecided > 0 {
		o.note(instances(r.Undecided) + ": " + undecided)
	}
	for _, id := range slices.Sorted(maps.Keys(r.Errors)) {
		o.note(id + ": " + r.Errors[id])
	}
	switch err := o.result(r, []string{sentence}); {
	case err == nil && r.Untouched > 0:
		return fmt.Errorf("interrupted, with %s untouched", instances(r.Untouched))
	case err == nil && r.Failed > 0:
		return fmt.Errorf("it failed for %s", instances(r.Failed))
	default:
		return err
	}
}
