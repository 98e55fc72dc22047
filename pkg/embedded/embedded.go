// Package embedded runs a NATS server with JetStream inside the program, so that one binary can hold the
// server and all three roles.
package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Config says where a server keeps its data and where it listens.
type Config struct {
	// Dir holds the data. It is required.
	Dir string
	// Host is the address to listen on. Empty means 127.0.0.1. The server asks for no credentials.
	Host string
	// Port is the port to listen on. Zero means any free one.
	Port int
	// Logger takes the server's warnings and errors. Nil means slog.Default.
	Logger *slog.Logger
}

// Server is a running NATS server. It acknowledges a write only once the write is on disk.
type Server struct {
	server *server.Server
	unlock func() error
}

const startTimeout = time.Minute

// Start returns once the server accepts connections.
func Start(config Config) (*Server, error) {
	if config.Dir == "" {
		return nil, errors.New("embedded NATS needs a data directory")
	}
	unlock, err := lock(config.Dir)
	if err != nil {
		return nil, err
	}
	s, err := server.NewServer(&server.Options{
		Host: cmp.Or(config.Host, "127.0.0.1"), Port: cmp.Or(config.Port, server.RANDOM_PORT),
		JetStream: true, StoreDir: config.Dir, SyncAlways: true, NoSigs: true,
	})
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	log := &logger{Logger: cmp.Or(config.Logger, slog.Default()).With("component", "nats"), fatal: make(chan error, 1)}
	s.SetLogger(log, false, false)
	s.Start()
	running := &Server{s, unlock}
	select {
	case err = <-log.fatal:
	default:
		if s.ReadyForConnections(startTimeout) {
			return running, nil
		}
		err = fmt.Errorf("not ready after %v", startTimeout)
	}
	running.Stop()
	return nil, fmt.Errorf("start embedded NATS: %w", err)
}

// URL is the address for nats.Connect.
func (s *Server) URL() string { return s.server.ClientURL() }

// Stop shuts the server down and waits for it.
func (s *Server) Stop() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
	_ = s.unlock() // the lock goes with the process at the latest
}

// logger is a server.Logger that keeps what would have ended the process.
type logger struct {
	*slog.Logger
	fatal chan error
}

func (l *logger) Noticef(format string, v ...any) { l.Debug(fmt.Sprintf(format, v...)) }
func (l *logger) Warnf(format string, v ...any)   { l.Warn(fmt.Sprintf(format, v...)) }
func (l *logger) Errorf(format string, v ...any)  { l.Error(fmt.Sprintf(format, v...)) }
func (l *logger) Debugf(string, ...any)           {}
func (l *logger) Tracef(string, ...any)           {}

func (l *logger) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}
