package stream

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrFull means that the server has no room for a write.
var ErrFull = errors.New("the NATS server's storage is full")

var errFull = fmt.Errorf("%w; free some, or raise JetStream's limit", ErrFull)

// Codes of JetStream's errors.
const (
	codeAccountFull = 10002
	codeServerFull  = 10023
	codeStoreFailed = 10077
)

func isFull(err error) bool {
	if refusedWith(err, codeStoreFailed) {
		return strings.Contains(err.Error(), "maximum bytes") || strings.Contains(err.Error(), "maximum messages")
	}
	return refusedWith(err, codeAccountFull) || refusedWith(err, codeServerFull) || Refused(err) && strings.Contains(err.Error(), "no space left")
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
