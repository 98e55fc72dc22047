// Package cli is the durajet command. Each subcommand has a file, and a line in newRoot.
package cli

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/config"
)

// Main runs the command line and ends the process.
func Main() {
	root := newRoot()
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	root.SetArgs(protectNegativeNumbers(root, os.Args[1:]))
	cmd, err := root.ExecuteC()
	if err == nil {
		os.Exit(0)
	}
	message := strings.ReplaceAll(err.Error(), "\n", "; ")
	if !understood {
		message = fmt.Sprintf("%s (see %s --help)", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath())
	}
	fmt.Fprintln(os.Stderr, "durajet:", printable(config.Redact(message)))
	os.Exit(1)
}

// version is what the Go toolchain stamped the program with: a tag, or a commit and its time.
func version() string {
	if build, stamped := debug.ReadBuildInfo(); stamped && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

// group is a command that only holds others. Cobra would print help for a misspelt one, and succeed.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "durajet",
		Short: "Durable execution for Go on NATS JetStream",
		Long: `Durable execution for Go on NATS JetStream.

New here? "durajet demo" needs nothing installed and ends by itself.`,
		Version:       version(),
		SilenceErrors: true, SilenceUsage: true,
	}
	config.Declare(root.PersistentFlags(), config.CLI, "")
	root.PersistentFlags().Bool("json", false, "print JSON, for scripts")
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return config.FlagError(err) })
	root.AddCommand(
		demoCommand(), demoEngineCommand(), devCommand(), uiCommand(),
		startCommand(), statusCommand(), historyCommand(), waitCommand(),
		timelineCommand(), listCommand(), raiseCommand(), queryCommand(), updateCommand(),
	)
	root.AddCommand(orderCommands()...)
	root.AddCommand(
		purgeCommand(), timerCommand(), retryCommand(), breakerCommand(), scheduleCommand(),
		rejectedCommand(), doctorCommand(), benchCommand(),
	)
	completeArguments(root)
	return root
}
