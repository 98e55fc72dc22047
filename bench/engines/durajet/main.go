// Command durajet drives Durajet on the NATS server whose URL is the store. Package driver has the usage.
package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/durajet/durajet/bench/internal/driver"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/bench"
	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/pkg/client"
)

func main() {
	driver.Main(func(ctx context.Context, url string) {
		log := service.NewLogger(os.Stderr, "text", slog.LevelWarn)
		nc := rig.Must(connect.Now(config.Connection{Server: url}, "durajet bench", log))
		defer nc.Close()
		rig.Check(bench.WithHub(ctx, nc, log, func(ctx context.Context, c *client.Client) error {
			return driver.Drive(ctx, bench.Engine(c, false), bench.Engine(c, true))
		}))
	})
}
