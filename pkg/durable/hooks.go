package durable

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// Codec changes payloads on their way to NATS and back, to encrypt or compress them. Package aesgcm has one.
type Codec = events.Codec

// UseCodec is a binding that puts every payload of its process through a codec. Give it to the
// orchestrators and the workers, and give clients the same codec with client.WithCodec.
func UseCodec(codec Codec) Binding { return Binding{codec: codec} }

// Interceptor runs around each attempt of an activity; activity.Info(ctx) says which. It calls next to run the
// attempt, with a context that it may add to, and returns the attempt's error or another in its place.
type Interceptor func(ctx context.Context, next func(context.Context) error) error

// Intercept is a binding that puts an interceptor around every activity of its process. The first in a list is outermost.
func Intercept(interceptor Interceptor) Binding { return Binding{interceptor: interceptor} }

var errSkipped = errors.New("an interceptor returned without running the attempt")

func (r *Registry) withHooks(name string, code ActivityFunc) ActivityFunc {
	for _, interceptor := range slices.Backward(r.interceptors) {
		inner := code
		code = func(ctx context.Context, input json.RawMessage) (output json.RawMessage, _ error) {
			outcome := errSkipped
			err := interceptor(ctx, func(ctx context.Context) error {
				output, outcome = inner(ctx, input)
				return outcome
			})
			if err == nil { // an attempt that failed, or never ran, has no result to pass off as one
				err = outcome
			}
			return output, err
		}
	}
	return func(ctx context.Context, input json.RawMessage) (output json.RawMessage, err error) {
		if input, err = events.Open(r.codec, input); err != nil {
			return nil, badPayload("input of", name, err) // another worker, or a later build, may have the key
		}
		if output, err = code(ctx, input); err != nil {
			return nil, err
		}
		if output, err = events.Seal(r.codec, output); err != nil {
			return nil, retry.Permanent(badPayload("result of", name, err))
		}
		return output, nil
	}
}

// open decodes a payload for the code. A missing key is the build's fault, so it blocks the instance.
func (r *run) open(payload json.RawMessage) json.RawMessage {
	plain, err := events.Open(r.registry.codec, payload)
	if err != nil {
		r.refuse(err)
	}
	return plain
}

// seal encodes a payload for a command. On replay the history has the command already.
func (r *run) seal(payload json.RawMessage) json.RawMessage {
	if r.closed || r.journal.Replaying() {
		return payload
	}
	sealed, err := events.Seal(r.registry.codec, payload)
	if err != nil {
		r.refuse(err)
	}
	return sealed
}

func (r *run) refuse(err error) {
	if !r.closed {
		r.journal.Fail(&events.Block{Reason: events.Clip(err.Error(), 1<<10)})
		r.haltIfStopped()
	}
}
