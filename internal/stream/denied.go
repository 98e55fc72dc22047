package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// denialPoll is how soon a call that hangs looks for a denial. One that is answered sooner never looks.
const denialPoll = 100 * time.Millisecond

// UnlessDenied makes a call, and ends it if the server denies a subject that contains part, or the inbox for
// the answer. The server tells only the connection of a denial, so by itself the call would time out.
func UnlessDenied[T any](ctx context.Context, nc *nats.Conn, part string, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	earlier := nc.LastError()
	watch := time.AfterFunc(denialPoll, func() {
		for ctx.Err() == nil {
			if err := denial(nc, earlier, part); err != nil {
				cancel(err)
			}
			time.Sleep(denialPoll)
		}
	})
	defer watch.Stop()
	value, err := call(ctx)
	if cause := context.Cause(ctx); err != nil && Denied(cause) {
		err = cause
	}
	return value, err
}

// CreateOrUpdateConsumer is nats.go's, with an error for a denial.
func (s *Stream) CreateOrUpdateConsumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	return UnlessDenied(ctx, s.js.Conn(), "CONSUMER.CREATE."+s.Name, func(ctx context.Context) (jetstream.Consumer, error) {
		return s.Stream.CreateOrUpdateConsumer(ctx, config)
	})
}

// CreateConsumer is nats.go's, with an error for a denial. It is for temporary consumers: a slow server may
// be left with spare ones, which expire.
func (s *Stream) CreateConsumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return UnlessDenied(ctx, s.js.Conn(), "CONSUMER.CREATE."+s.Name, func(ctx context.Context) (jetstream.Consumer, error) {
		return insist(ctx, func(ctx context.Context) (jetstream.Consumer, error) { return s.Stream.CreateConsumer(ctx, config) })
	})
}

// await waits for an acknowledgement, or for the denial of a subject of the same kind. Of several denials only
// the last can be seen, so it stands for the others.
func (w *writer) await(ack jetstream.PubAckFuture, earlier error) (uint64, error) {
	for {
		select {
		case stored := <-ack.Ok():
			return stored.Sequence, nil
		case err := <-ack.Err():
			if errors.Is(err, jetstream.ErrAsyncPublishTimeout) {
				err = w.explainSilence(err)
			}
			return 0, err
		case <-time.After(denialPoll):
		}
		tokens := strings.Split(ack.Msg().Subject, ".")
		if err := denial(w.js.Conn(), earlier, `"`+strings.Join(tokens[:min(3, len(tokens))], ".")); err != nil {
			return 0, err
		}
	}
}

// Denied reports whether err means that the connection's user lacks a permission.
func Denied(err error) bool { return errors.Is(err, nats.ErrPermissionViolation) }

// denial reads the connection's last error, and so leaves its handlers to whoever made it. An earlier denial
// does not count, because the permission may have been granted since.
func denial(nc *nats.Conn, earlier error, part string) error {
	err := nc.LastError()
	if !Denied(err) || errors.Is(err, earlier) {
		return nil
	}
	if text := err.Error(); !strings.Contains(text, part) && !strings.Contains(text, `Subscription to "`+nats.InboxPrefix) {
		return nil
	}
	return fmt.Errorf("%w; this NATS user may not do that: sign in as another, or grant it", err)
}
