package cli

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

// localDrain is short, because someone has pressed Ctrl-C and is watching.
const localDrain = 3 * time.Second

// runRoles runs an orchestrator and a worker until ctx ends, and calls ready once both take work.
func runRoles(ctx context.Context, url, hub string, retention time.Duration, bindings []durable.Binding, log *slog.Logger, ready func()) error {
	nc, err := connect.Now(config.Connection{Server: url}, "durajet engine", log)
	if err != nil {
		return err
	}
	defer nc.Close()
	var readyRoles atomic.Int32
	roleReady := func() {
		if readyRoles.Add(1) == 2 {
			ready()
		}
	}
	roles, ctx := errgroup.WithContext(ctx)
	roles.Go(func() error {
		return orchestrator.Config{Hub: hub, Retention: retention, DrainTimeout: localDrain, Logger: log, Metrics: prometheus.DefaultRegisterer, Ready: roleReady}.Run(ctx, nc, bindings...)
	})
	roles.Go(func() error {
		return worker.Config{Hub: hub, DrainTimeout: localDrain, Logger: log, Metrics: prometheus.DefaultRegisterer, Ready: roleReady}.Run(ctx, nc, bindings...)
	})
	return roles.Wait()
}

// noteOwnServer keeps anyone from believing that a command with a server of its own heeds a flag about another.
func noteOwnServer(cmd *cobra.Command) {
	for _, name := range []string{"server", "creds", "nkey", "user", "password", "token", "tls-ca", "tls-cert", "tls-key", "context", "payload-keys"} {
		if cmd.Flags().Changed(name) {
			outputOf(cmd).note("--" + name + " has no effect: " + cmd.Name() + " runs a server of its own, open to this machine only")
		}
	}
}
