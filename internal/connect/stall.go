package connect

import (
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// stallAfter is how long a connection may take over stallChunk bytes before it counts as lost.
	stallAfter = pingEvery * maxPingsOut
	stallChunk = 64 << 10
)

// stallDialer makes connections that close when a write stalls. nats.go writes under the lock that its pings and
// every call need, so a link that drops packets would hang the process for a minute at each write, and it goes on
// using a connection after a write that timed out with nothing sent.
type stallDialer struct{}

func (stallDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, nats.DefaultTimeout)
	if err != nil {
		return nil, err
	}
	return stallConn{conn}, nil
}

type stallConn struct{ net.Conn }

func (c stallConn) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, stallChunk) {
		_ = c.SetWriteDeadline(time.Now().Add(stallAfter)) // if it is closed, the write says so
		count, err := c.Conn.Write(chunk)
		if written += count; err != nil {
			_ = c.Close()
			return written, err
		}
	}
	return written, nil
}
