// Package cli is the durajet command. Each subcommand has a file, and a line in newRoot.
package cli

import (
	"fmt"
	"os"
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

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "durajet",
		Short: "Durable execution for Go on NATS JetStream",
		Long: `Durable execution for Go on NATS JetStream.

New here? "durajet demo" needs nothing installed and ends by itself.`,
		SilenceErrors: true, SilenceUsage: true,
	}
	config.Declare(root.PersistentFlags(), config.CLI, "")
	root.PersistentFlags().Bool("json", false, "print JSON, for scripts")
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return config.FlagError(err) })
	root.AddCommand(
		demoCommand(), demoEngineCommand(), devCommand(), uiCommand(),
		startCommand(), statusCommand(), historyCommand(), waitCommand(),
		raiseCommand(), cancelCommand(), terminateCommand(), timerCommand(),
		listCommand(), rejectedCommand(), benchCommand(),
	)
	return root
}
