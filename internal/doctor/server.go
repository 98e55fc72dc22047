package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const askTimeout = time.Second

// Server checks a connection and the server at its other end. monitor is the URL of its monitoring port, or empty.
func Server(ctx context.Context, nc *nats.Conn, version, monitor string) []Finding {
	rtt, err := nc.RTT()
	if err != nil {
		return []Finding{found("connection", Problem, "%v", err)}
	}
	privacy := "with TLS"
	if _, err := nc.TLSConnectionState(); err != nil {
		privacy = "without TLS"
	}
	return []Finding{
		found("connection", OK, "%s, %s, round trip %v", nc.ConnectedAddr(), privacy, rtt.Round(10*time.Microsecond)),
		found("versions", OK, "durajet %s, NATS %s", version, nc.ConnectedServerVersion()),
		checkSync(ctx, nc, monitor),
	}
}

// varz is the part of a server's variables that says how it writes.
type varz struct {
	JetStream struct {
		Config *struct {
			SyncAlways bool `json:"sync_always"`
		} `json:"config"`
	} `json:"jetstream"`
}

func checkSync(ctx context.Context, nc *nats.Conn, monitor string) Finding {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var settings varz
	var err error
	if monitor != "" {
		err = askMonitor(ctx, monitor, &settings)
	} else if err = askSystem(ctx, nc, &settings); err != nil {
		return found("fsync", Unknown, "this user cannot ask the server; give its monitoring URL with --monitor")
	}
	switch config := settings.JetStream.Config; {
	case err != nil:
		return found("fsync", Unknown, "%v", err)
	case config == nil:
		return found("fsync", Unknown, "the server that answered has no JetStream")
	case !config.SyncAlways:
		return found("fsync", Problem, `a crash can lose what was acknowledged; set "sync_interval: always" in each server's jetstream block`)
	default:
		return found("fsync", OK, "the server syncs every write")
	}
}

// askSystem works for a user whose account may make this request of the system account.
func askSystem(ctx context.Context, nc *nats.Conn, into *varz) error {
	reply, err := nc.RequestWithContext(ctx, "$SYS.REQ.SERVER."+nc.ConnectedServerId()+".VARZ", nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(reply.Data, &struct {
		Data *varz `json:"data"`
	}{into})
}

func askMonitor(ctx context.Context, monitor string, into *varz) error {
	if !strings.Contains(monitor, "://") {
		monitor = "http://" + monitor
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(monitor, "/")+"/varz", nil)
	if err != nil {
		return errors.New("--monitor is not a URL") // it may hold a password
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the monitoring port answered %s", response.Status)
	}
	return json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(into)
}
