package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// Option changes a client.
type Option func(*Client)

// WithCodec puts every payload through a codec: the one that the hub's orchestrators and workers use.
func WithCodec(codec durable.Codec) Option { return func(c *Client) { c.codec = codec } }

// Call describes a call about one instance.
type Call struct {
	Method   string // of the client, without "JSON": "Start", "Raise", "Terminate" and so on
	Instance string // empty for a start with a generated id
	Name     string // of the orchestration, event, query or update
}

// Interceptor runs around each call about one instance. It calls next to make the call, and returns the
// call's error or another in its place. To stop the call, it returns an error without calling next.
type Interceptor func(ctx context.Context, call Call, next func(context.Context) error) error

// WithInterceptor adds an interceptor. The first is outermost.
func WithInterceptor(interceptor Interceptor) Option {
	return func(c *Client) { c.interceptors = append(c.interceptors, interceptor) }
}

func intercept[T any](ctx context.Context, c *Client, call Call, do func(context.Context) (T, error)) (result T, _ error) {
	if len(c.interceptors) == 0 {
		return do(ctx)
	}
	outcome := errSwallowed
	next := func(ctx context.Context) error {
		result, outcome = do(ctx)
		return outcome
	}
	for _, interceptor := range slices.Backward(c.interceptors) {
		inner := next
		next = func(ctx context.Context) error { return interceptor(ctx, call, inner) }
	}
	err := next(ctx)
	return result, cmp.Or(err, outcome) // a call that failed, or was never made, has no result to pass off as one
}

var errSwallowed = errors.New("an interceptor returned without making the call")

// Decode returns a stored payload as JSON. It fails with events.ErrUndecodable if that takes a codec or a
// key that the client lacks.
func (c *Client) Decode(payload json.RawMessage) (json.RawMessage, error) {
	return events.Open(c.codec, payload)
}

// decoded decodes the payloads of a status as far as the client can. The rest of a status needs no key.
func (c *Client) decoded(status *events.Status, err error) (*events.Status, error) {
	if status != nil {
		c.decodeInPlace(&status.Input, &status.Output, &status.CustomStatus)
	}
	return status, err
}

// DecodeHistory decodes the payloads of a history in place, as far as the client can, to show them to someone.
func (c *Client) DecodeHistory(history []*events.Event) {
	for _, e := range history {
		c.decodeInPlace(&e.Input, &e.Output, &e.CustomStatus)
	}
}

func (c *Client) decodeInPlace(payloads ...*json.RawMessage) {
	for _, payload := range payloads {
		if plain, err := c.Decode(*payload); err == nil {
			*payload = plain
		}
	}
}

func decodeAs[T any](c *Client, payload json.RawMessage) (value T, err error) {
	if payload, err = c.Decode(payload); err != nil {
		return value, err
	}
	return events.DecodePayload[T](payload)
}
