package connect_test

import (
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testleak"
)

func TestMain(m *testing.M) { testleak.Main(m) }

// blackHole stands in front of a server. Its first connection passes on a greeting's worth, and then takes no more.
func blackHole(t *testing.T, server string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for limit := int64(4 << 10); ; limit = 1 << 40 {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			defer near.Close()
			far, err := net.Dial("tcp", server)
			if err != nil {
				return
			}
			defer far.Close()
			go func() { _, _ = io.Copy(near, far) }()
			go func() { _, _ = io.CopyN(far, near, limit) }()
		}
	}()
	return listener.Addr().String()
}

func TestAConnectionWhoseWritesStallIsReplaced(t *testing.T) {
	address := blackHole(t, strings.TrimPrefix(testenv.New(t).URL(), "nats://"))
	nc, err := connect.Now(config.Connection{Server: address}, "test", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer nc.Close()
	replaced := make(chan struct{})
	go func() {
		defer close(replaced)
		for nc.Stats().Reconnects == 0 && !nc.IsClosed() {
			_ = nc.Publish("nobody", make([]byte, 512<<10)) // some are lost with the connection
		}
	}()
	select {
	case <-replaced:
	case <-time.After(testenv.Patience / 2): // nats.go's own deadline is a minute
		t.Fatal("the connection is still stalled")
	}
	require.Eventually(t, func() bool { return nc.Flush() == nil }, testenv.Patience, 10*time.Millisecond)
}
