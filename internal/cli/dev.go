package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/internal/ui"
	"github.com/durajet/durajet/pkg/embedded"
)

func devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run NATS and the sample hub on this machine, until Ctrl-C",
		Args:  argumentsAsInUse,
	}
	var d dev
	cmd.Flags().Uint16Var(&d.port, "port", nats.DefaultPort, "`port` of NATS on 127.0.0.1; 0 picks a free one")
	cmd.Flags().StringVar(&d.Data, "data", ".durajet", "`directory` of the data, which outlives the command")
	config.Declare(cmd.Flags(), config.UI, "")
	noSamples := cmd.Flags().Bool("no-samples", false, "run no orchestrator and no worker, to use your own")
	cmd.Flags().Func("retention", "`time` for which the sample hub keeps finished instances, such as 1h or 7d (default forever)", config.Retention(&d.retention))
	cmd.MarkFlagsMutuallyExclusive("no-samples", "retention")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		noteOwnServer(cmd)
		settings, err := config.Load(cmd.Flags(), config.CLI)
		if err != nil {
			return err
		}
		if d.page, err = config.Load(cmd.Flags(), config.UI); err != nil {
			return err
		}
		if !*noSamples {
			d.Hub = cmp.Or(settings.Hub, examples.Hub)
		}
		return d.run(service.UntilSignal(), outputOf(cmd))
	}
	return cmd
}

// dev is a run of the command. Its exported fields are what --json prints.
type dev struct {
	Server string `json:"server"`
	UI     string `json:"ui"`
	Data   string `json:"data"`
	Hub    string `json:"hub,omitempty"` // empty without the samples

	port      uint16
	retention time.Duration
	page      *config.Settings
}

func (d *dev) run(ctx context.Context, out output) error {
	log := service.NewLogger(out.stderr, "text", slog.LevelInfo)
	slog.SetDefault(log)
	defer service.ExportTraces("durajet-dev", log)()

	// NATS would find its port taken only after it had made and loaded the data directory.
	trial, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", d.port))
	if err != nil {
		return fmt.Errorf("%w; stop what uses the port, or choose another with --port", err)
	}
	_ = trial.Close()
	page, err := listenForPage(d.page)
	if err != nil {
		return err
	}
	defer page.Close()
	server, err := embedded.Start(embedded.Config{Dir: d.Data, Port: int(d.port), Logger: log})
	if err != nil {
		return err
	}
	defer server.Stop()
	d.Server, d.UI = server.URL(), page.access.Link
	nc, err := connect.Now(config.Connection{Server: d.Server}, "durajet ui", log)
	if err != nil {
		return err
	}
	defer nc.Close()
	var ready atomic.Bool
	defer page.serve(ctx, nc, ui.Config{}, log, ready.Load)()

	announce := func() {
		if ready.Store(true); out.json {
			_ = out.printJSON(d) // the server is of use even if no one reads this
		} else {
			fmt.Fprint(out.stdout, "\n", d.welcome(), "\nCtrl-C stops it. The data stays.\n\n")
		}
	}
	if d.Hub == "" {
		announce()
		<-ctx.Done()
		return nil
	}
	return runRoles(ctx, d.Server, d.Hub, d.retention, examples.Bindings(), log, announce)
}

func (d *dev) welcome() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Durajet is running.\n\n  NATS  %s\n  page  %s\n  data  %s\n", d.Server, d.UI, printable(d.Data))
	if d.Hub == "" {
		fmt.Fprintf(&text, "\nStart your orchestrator and worker with --server %s\n", d.Server)
		return text.String()
	}
	fmt.Fprintf(&text, "  hub   %s\n\nTry this in another terminal:\n\n", d.Hub)
	if d.Server != nats.DefaultURL {
		fmt.Fprintf(&text, "  export NATS_URL=%s\n", d.Server)
	}
	text.WriteString(`  durajet start hello '"Tokyo"' --wait
  durajet start approval '{"deadline": "168h"}' --id order-1
  durajet raise order-1 approved true
  durajet history order-1
`)
	return text.String()
}
