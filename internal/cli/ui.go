package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/metrics"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/internal/ui"
)

func uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the web page of every hub, or of --hub, until Ctrl-C",
		Args:  argumentsAsInUse,
	}
	config.Declare(cmd.Flags(), config.UI, "")
	probing := cmd.Flags().Bool("check-health", false, "ask the process that serves --ui, and exit 0 if it is healthy, else 1")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := config.Load(cmd.Flags(), config.CLI)
		if err != nil {
			return err
		}
		pageSettings, err := config.Load(cmd.Flags(), config.UI)
		if err != nil {
			return err
		}
		if *probing {
			return service.Probe(pageSettings.UI)
		}
		return runUI(service.UntilSignal(), settings, pageSettings, outputOf(cmd))
	}
	return cmd
}

func runUI(ctx context.Context, settings, pageSettings *config.Settings, out output) error {
	page, err := listenForPage(pageSettings)
	if err != nil {
		return err
	}
	defer page.Close()
	log := service.NewLogger(out.stderr, "text", slog.LevelInfo)
	nc, err := connect.Patiently(ctx, settings.Connection, "durajet ui", log)
	if ctx.Err() != nil {
		return nil // Ctrl-C is how the command ends
	}
	if err != nil {
		return err
	}
	defer nc.Close()
	if _, err := hub.List(ctx, nc); err != nil && ctx.Err() == nil && !service.IsStartingUp(err) {
		return err // the server will not do, and waiting does not change that
	}
	defer page.serve(ctx, nc, ui.Config{Hub: settings.Hub, Codec: settings.Codec}, log, nc.IsConnected)()
	if err := out.result(map[string]string{"ui": page.access.Link}, []string{"The web page is at " + page.access.Link}); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// webPage is the address of the page. It is taken first, so that a command whose port is in use does nothing else.
type webPage struct {
	net.Listener
	access  ui.Access
	metrics *metrics.Set
}

func listenForPage(settings *config.Settings) (*webPage, error) {
	set, err := metrics.On(prometheus.DefaultRegisterer)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", settings.UI)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --ui", err)
	}
	return &webPage{listener, ui.NewAccess(listener.Addr(), settings.UIToken, settings.UIHosts), set}, nil
}

// serve serves the page, and keeps the index that its lists come from.
func (p *webPage) serve(ctx context.Context, nc *nats.Conn, shown ui.Config, log *slog.Logger, ready func() bool) (stop func()) {
	var only []string
	if shown.Hub != "" {
		only = append(only, shown.Hub)
	}
	stopIndex := hostIndex(ctx, nc, log, only...)
	shown.Access = p.access
	page := ui.New(nc, shown)
	page.Handle("GET /metrics", metrics.Handler())
	stopSurvey, stopWatch := p.metrics.Hubs(nc, only...), p.metrics.Connection("ui", nc)
	routes := http.NewServeMux()
	routes.Handle("/", page)
	service.HandleHealth(routes, func() bool { return ready() && ctx.Err() == nil })
	stopHTTP := service.ServeHTTP(p, routes)
	return func() {
		stopHTTP()
		stopSurvey()
		stopWatch()
		stopIndex()
	}
}
