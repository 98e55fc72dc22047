// Package connect opens the programs' connections to NATS.
package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/wait"
)

const (
	// RetryWait is short, because timers are late for as long as a connection is down.
	RetryWait   = 250 * time.Millisecond
	retryJitter = 50 * time.Millisecond
	// pingEvery finds a server that died without a word in 6 to 8 s, about when a cluster has replaced it. By
	// default that takes six minutes.
	pingEvery   = 2 * time.Second
	maxPingsOut = 3
	remindEvery = 10 * time.Second
)

// Now connects or fails. Once made, the connection comes back from any outage.
func Now(c config.Connection, name string, log *slog.Logger) (*nats.Conn, error) {
	signIn, err := credentials(c)
	if err != nil {
		return nil, err
	}
	reports := &rate.Sometimes{First: 10, Interval: time.Second} // what is denied is tried again and again
	options := []nats.Option{
		nats.Name(name), nats.PingInterval(pingEvery), nats.MaxPingsOutstanding(maxPingsOut), nats.NoCallbacksAfterClientClose(),
		nats.MaxReconnects(-1), nats.ReconnectWait(RetryWait), nats.ReconnectJitter(retryJitter, retryJitter),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost NATS; reconnecting", "error", err) }),
		nats.ReconnectHandler(func(nc *nats.Conn) { log.Info("reconnected to NATS", "server", nc.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			reports.Do(func() { log.Warn("NATS reports an error", "error", err) })
		}),
	}
	var nc *nats.Conn
	if c.Context == "" {
		options = append(options, nats.SetCustomDialer(stallDialer{}), nats.FlusherTimeout(0)) // a context may bring its own dialer
		nc, err = nats.Connect(c.Server, append(options, signIn...)...)
	} else {
		nc, err = throughContext(c.Context, options)
	}
	if errors.Is(err, nats.ErrAuthorization) {
		err = fmt.Errorf("%w; sign in as a user that the server knows, with creds, nkey, user and password, or token", err)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", c.Address(), err)
	}
	return nc, nil
}

// Patiently waits for a server that is not up yet. One that is up and refuses is an error at once.
func Patiently(ctx context.Context, c config.Connection, name string, log *slog.Logger) (*nats.Conn, error) {
	reminders := Reminders()
	for {
		nc, err := Now(c, name, log)
		if !IsUnreachable(err) {
			return nc, err
		}
		reminders.Do(func() { log.Warn("waiting for NATS; start it, or set server to its address", "error", err) })
		if err := wait.Sleep(ctx, RetryWait); err != nil {
			return nil, err
		}
	}
}

// Reminders paces what a process says during a long wait.
func Reminders() *rate.Sometimes { return &rate.Sometimes{Interval: remindEvery} }

// IsUnreachable reports whether err means that no server answered. A proxy in front of a server that is not
// up accepts the connection and then drops it.
func IsUnreachable(err error) bool {
	if errors.Is(err, nats.ErrTLS) {
		return false
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op != "remote error" // which is how crypto/tls reports the server's alert
	}
	return errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF)
}
