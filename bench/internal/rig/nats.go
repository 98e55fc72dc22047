package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// NATS starts count synced servers, as a cluster if there are several, and returns the first.
func (s *Site) NATS(ctx context.Context, count int) (url string, first *Process) {
	program := Build(ctx, Bench, "github.com/nats-io/nats-server/v2", "nats-server")
	ports := FreePorts(2 * count)
	clients, routes := ports[:count], ports[count:]
	for i := count - 1; i >= 0; i-- {
		name := fmt.Sprint("nats", i)
		config := fmt.Sprintf("server_name: %s\nlisten: 127.0.0.1:%s\njetstream { store_dir: %q, sync_interval: always }\n",
			name, clients[i], filepath.Join(s.Dir, name))
		if count > 1 {
			config += fmt.Sprintf("cluster { name: bench, listen: \"127.0.0.1:%s\", routes: [\"nats://127.0.0.1:%s\"] }\n",
				routes[i], strings.Join(routes, `", "nats://127.0.0.1:`))
		}
		file := filepath.Join(s.Dir, name+".conf")
		Check(os.WriteFile(file, []byte(config), 0o600))
		first = s.Start(Command(ctx, program, "--config", file))
	}
	url = "nats://127.0.0.1:" + clients[0]
	return url, first.Until(ctx, func() error { return placeStream(ctx, url, count) })
}

// placeStream succeeds once every server can keep a replica, which is later than when each is healthy.
func placeStream(ctx context.Context, url string, replicas int) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	nc, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer nc.Close()
	js := Must(jetstream.New(nc))
	if _, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "ready", Replicas: replicas}); err != nil {
		return err
	}
	return js.DeleteStream(ctx, "ready")
}
