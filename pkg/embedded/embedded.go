// Package embedded runs a NATS server with JetStream inside the program, so that one binary can hold the
// server and all three roles.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"syscall"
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

// Server is a running NATS server. It acknowledges a write only once the write is on disk. While the disk
// is full it refuses writes, and it goes on by itself when there is room.
type Server struct {
	config Config
	url    string

	// These two are replaced by a restart, so they belong to outlastFullDisks until it has stopped.
	server *server.Server
	log    *logger

	stop              func()
	stopping, stopped chan struct{}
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
	s := &Server{config: config, stopping: make(chan struct{}), stopped: make(chan struct{})}
	if err := s.launch(); err != nil {
		return nil, errors.Join(fmt.Errorf("start embedded NATS: %w", err), unlock())
	}
	s.url = s.server.ClientURL()
	if address, ok := s.server.Addr().(*net.TCPAddr); ok {
		s.config.Port = address.Port
	}
	s.stop = sync.OnceFunc(func() {
		close(s.stopping)
		<-s.stopped
		s.shutDown()
		_ = unlock() // the lock goes with the process at the latest
	})
	go s.outlastFullDisks()
	return s, nil
}

func (s *Server) launch() error {
	launched, err := server.NewServer(&server.Options{
		Host: cmp.Or(s.config.Host, "127.0.0.1"), Port: cmp.Or(s.config.Port, server.RANDOM_PORT),
		JetStream: true, StoreDir: s.config.Dir, SyncAlways: true, NoSigs: true,
	})
	if err != nil {
		return err
	}
	s.server, s.log = launched, &logger{
		Logger: cmp.Or(s.config.Logger, slog.Default()).With("component", "nats"), fatal: make(chan error, 1), diskFull: make(chan struct{}, 1),
	}
	launched.SetLogger(s.log, false, false)
	launched.Start()
	select {
	case err = <-s.log.fatal:
	default:
		if !launched.ReadyForConnections(startTimeout) {
			err = fmt.Errorf("not ready after %v", startTimeout)
		} else if err = shareSettings(launched); err == nil {
			return nil
		}
	}
	s.shutDown()
	return err
}

// shareSettings lets clients read the server's settings, as "durajet doctor" does, and nothing else of its system account.
func shareSettings(s *server.Server) error {
	subject := "$SYS.REQ.SERVER." + s.ID() + ".VARZ"
	if err := s.SystemAccount().AddServiceExport(subject, nil); err != nil {
		return err
	}
	return s.GlobalAccount().AddServiceImport(s.SystemAccount(), subject, subject)
}

func (s *Server) shutDown() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// URL is the address for nats.Connect.
func (s *Server) URL() string { return s.url }

// Stop shuts the server down and waits for it.
func (s *Server) Stop() { s.stop() }

// logger is a server.Logger that keeps what would have ended the process. The log is also the only place
// where the server tells of a full disk.
type logger struct {
	*slog.Logger
	fatal    chan error
	diskFull chan struct{}
}

func (l *logger) note(level slog.Level, text string) {
	l.Log(context.Background(), level, text)
	if strings.Contains(text, syscall.ENOSPC.Error()) {
		select {
		case l.diskFull <- struct{}{}:
		default:
		}
	}
}

func (l *logger) Noticef(format string, v ...any) { l.Debug(fmt.Sprintf(format, v...)) }
func (l *logger) Warnf(format string, v ...any)   { l.note(slog.LevelWarn, fmt.Sprintf(format, v...)) }
func (l *logger) Errorf(format string, v ...any)  { l.note(slog.LevelError, fmt.Sprintf(format, v...)) }
func (l *logger) Debugf(string, ...any)           {}
func (l *logger) Tracef(string, ...any)           {}

func (l *logger) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}
