package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/pkg/client"
)

// withHub connects as the command's settings say, and hands use a client of a hub that exists.
func withHub(cmd *cobra.Command, use func(context.Context, *client.Client, output) error) error {
	return withServer(cmd, func(nc *nats.Conn, settings *config.Settings) error {
		c, err := openHub(cmd.Context(), nc, settings)
		if err != nil {
			return err
		}
		return use(cmd.Context(), c, outputOf(cmd))
	})
}

func withServer(cmd *cobra.Command, use func(*nats.Conn, *config.Settings) error) error {
	settings, err := config.Load(cmd.Flags(), config.CLI)
	if err != nil {
		return err
	}
	nc, err := connect.Now(settings.Connection, "durajet", service.NewLogger(cmd.ErrOrStderr(), "text", slog.LevelWarn))
	if connect.IsUnreachable(err) && settings.Context == "" {
		return fmt.Errorf(`%w; start one with "durajet dev", or name another with --server`, err)
	}
	if err != nil {
		return err
	}
	defer nc.Close()
	return use(nc, settings)
}

func openHub(ctx context.Context, nc *nats.Conn, settings *config.Settings) (*client.Client, error) {
	problem := errors.New("choose a hub with --hub")
	if settings.Hub != "" {
		c, err := client.Open(ctx, nc, settings.Hub, client.WithCodec(settings.Codec))
		if !errors.Is(err, client.ErrNoHub) {
			return c, err
		}
		problem = err
	}
	switch hubs, err := client.Hubs(ctx, nc); {
	case err != nil:
		return nil, fmt.Errorf("list hubs: %w", err)
	case len(hubs) == 0:
		return nil, fmt.Errorf("%s has no hub yet; an orchestrator or a worker creates one when it starts", settings.Address())
	case len(hubs) == 1 && settings.Hub == "":
		return client.Open(ctx, nc, hubs[0], client.WithCodec(settings.Codec))
	default:
		return nil, fmt.Errorf("%w; %s has: %s", problem, settings.Address(), strings.Join(hubs, ", "))
	}
}
