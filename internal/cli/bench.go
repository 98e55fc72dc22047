package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/bench"
	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/pkg/embedded"
)

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench <workload>",
		Short: "Measure throughput and latency, here or on your own servers",
		Long: `Measure throughput and latency, here or on your own servers.

  seq5     five activities in a row
  fan100   100 activities at once, then a join
  retry3   an activity that fails twice, and is retried after 100 ms
  timers   sleeps that are due evenly over the duration
  burst    sleeps that are due at one instant

Add -local, as in seq5-local, to run the activities in the orchestrator.

The client, an orchestrator and a worker run in this process, on a hub of their own that is removed
afterwards. Unless --server or NATS_URL names a server, so does one that syncs every write.`,
		Args: argumentsAsInUse,
	}
	cmd.Flags().Int("in-flight", 0, "`number` of workflows that run at once (default 512, and 8 for fan100)")
	cmd.Flags().Int("count", 0, "`number` of sleeps (default 2000 for timers, and 5000 for burst)")
	cmd.Flags().Duration("duration", load.DefaultDuration, "`time` for which workflows are started, or timers come due")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := workloadOf(cmd, args[0])
		if err != nil {
			return err
		}
		signal.Ignore(syscall.SIGPIPE) // which would leave the hub behind
		ctx := service.UntilSignal()
		result, err := runBench(ctx, cmd, w)
		if errors.Is(err, context.Canceled) {
			err = cmp.Or(context.Cause(ctx), err)
		}
		if err != nil {
			return err
		}
		return outputOf(cmd).result(result, benchRows(result)...)
	}
	return cmd
}

func workloadOf(cmd *cobra.Command, name string) (load.Workload, error) {
	w, err := load.Parse(name)
	if err != nil {
		return w, err
	}
	flags, size, other := cmd.Flags(), "in-flight", "count"
	if w.Sleeps() {
		size, other = other, size
	}
	// Both flags are declared with these types.
	if w.Duration, _ = flags.GetDuration("duration"); flags.Changed(size) {
		w.Size, _ = flags.GetInt(size)
	}
	switch {
	case flags.Changed(other):
		return w, fmt.Errorf("%s takes --%s, not --%s", w.Name(), size, other)
	case flags.Changed("duration") && w.Kind == load.Burst:
		return w, fmt.Errorf("%s takes no --duration: its timers are due at one instant", w.Name())
	case flags.Changed("hub"):
		return w, errors.New("bench takes no --hub: it makes a hub of its own")
	case w.Size < 1:
		return w, fmt.Errorf("--%s must be above zero", size)
	case w.Duration <= 0:
		return w, errors.New("--duration must be above zero")
	}
	return w, nil
}

func runBench(ctx context.Context, cmd *cobra.Command, w load.Workload) (result load.Result, err error) {
	settings, err := config.Load(cmd.Flags(), config.CLI)
	if err != nil {
		return result, err
	}
	out := outputOf(cmd)
	log, connection := service.NewLogger(out.stderr, "text", slog.LevelWarn), settings.Connection
	if cmd.Flags().Changed("server") || os.Getenv("DURAJET_SERVER")+os.Getenv("NATS_URL") != "" {
		out.note("running on " + connection.Address() + "; the figures are for durable writes only if it has sync_interval: always")
	} else {
		noteOwnServer(cmd)
		dir, err := os.MkdirTemp("", "durajet-bench-")
		if err != nil {
			return result, err
		}
		defer os.RemoveAll(dir)
		server, err := embedded.Start(embedded.Config{Dir: dir, Logger: log})
		if err != nil {
			return result, err
		}
		defer server.Stop()
		connection = config.Connection{Server: server.URL()}
		out.note("running on a throwaway server that syncs every write to " + dir)
	}
	nc, err := connect.Now(connection, "durajet bench", log)
	if err != nil {
		return result, err
	}
	defer nc.Close()
	return bench.Run(ctx, nc, w, log, out.stderr)
}

func benchRows(r load.Result) [][]string {
	workload := r.Workload
	if r.InFlight > 0 {
		workload += fmt.Sprintf(", %d in flight", r.InFlight)
	}
	return [][]string{
		{"workload", workload},
		{"checked", fmt.Sprintf("%d results in %.2fs", r.Count, r.Seconds)},
		{"rate", fmt.Sprintf("%.0f %s/s", r.PerSecond, r.Unit)},
		{"latency", fmt.Sprintf("p50 %.1f ms, p99 %.1f ms, max %.1f ms", r.P50Ms, r.P99Ms, r.MaxMs)},
		{"", r.Latency},
	}
}
