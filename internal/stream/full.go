package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrFull means that the server has no room for a write.
var ErrFull = errors.New("the NATS server's storage is full")

var errFull = fmt.Errorf("%w; free some, or raise JetStream's limit", ErrFull)

var errDiskFull = fmt.Errorf("%w; its disk has run out, so free some and see that the server is restarted", ErrFull)

// Codes of JetStream's errors.
const (
	codeAccountFull = 10002
	codeServerFull  = 10023
	codeStoreFailed = 10077
)

const (
	noSpace      = "no space left"
	probeTimeout = 500 * time.Millisecond
)

func isFull(err error) bool {
	if refusedWith(err, codeStoreFailed) {
		return strings.Contains(err.Error(), "maximum bytes") || strings.Contains(err.Error(), "maximum messages")
	}
	return refusedWith(err, codeAccountFull) || refusedWith(err, codeServerFull) || Refused(err) && strings.Contains(err.Error(), noSpace)
}

// explainSilence looks for the cause of a write that timed out. Once a stream has met a full disk, a lone server
// answers no write to it, but gives the old error to a request to delete a message, even one that cannot exist.
func (w *writer) explainSilence(timeout error) error {
	nc := w.js.Conn()
	if !nc.IsConnected() || nc.ConnectedClusterName() != "" || w.mayNotProbe {
		return timeout
	}
	if time.Since(w.probed) > probeTimeout { // the writes of a commit time out together
		request := fmt.Appendf(nil, `{"seq":%d,"no_erase":true}`, int64(math.MaxInt64))
		subject := jetstream.DefaultAPIPrefix + "STREAM.MSG.DELETE." + w.stream
		reply, err := UnlessDenied(context.Background(), nc, subject, func(ctx context.Context) (*nats.Msg, error) {
			ctx, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			return nc.RequestWithContext(ctx, subject, request)
		})
		w.mayNotProbe = Denied(err) // the server logs each denial
		w.probed, w.diskFull = time.Now(), err == nil && bytes.Contains(reply.Data, []byte(noSpace))
	}
	if w.diskFull {
		return errDiskFull
	}
	return timeout
}

// Explain names the cause of a failed write, where that is or may be a lack of room.
func Explain(err error) error {
	switch {
	case isFull(err):
		return fmt.Errorf("%w: %w", errFull, err)
	case errors.Is(err, jetstream.ErrAsyncPublishTimeout):
		return fmt.Errorf("%w; if this lasts, see NATS's log: a server whose disk has been full answers no write until it is restarted", err)
	case errors.Is(err, jetstream.ErrNoStreamResponse):
		return fmt.Errorf("%w; if this lasts, see NATS's log: most of its servers may be down, or out of storage", err)
	}
	return err
}
