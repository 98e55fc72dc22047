package activity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/durajet/durajet/pkg/events"
)

// MaxProgress is the limit on saved progress, in bytes of JSON.
const MaxProgress = 64 << 10

// ProgressStore keeps the progress of one call. The engine gives each attempt one.
type ProgressStore interface {
	Save(ctx context.Context, progress json.RawMessage) error
	// Load returns nil if nothing was saved.
	Load(ctx context.Context) (json.RawMessage, error)
}

type progressKey struct{}

// WithProgress returns a context whose progress goes to store. Use it to call an activity from a test.
func WithProgress(ctx context.Context, store ProgressStore) context.Context {
	return context.WithValue(ctx, progressKey{}, store)
}

var errOutside = errors.New("the context is not an activity's")

// SaveProgress stores how far the call has got, and returns once that is on disk. Whatever runs the call
// next can read it: a retry, another worker after a crash, or a rewind.
func SaveProgress[T any](ctx context.Context, progress T) error {
	store, inside := ctx.Value(progressKey{}).(ProgressStore)
	payload, err := events.EncodePayload(progress)
	switch {
	case !inside:
		err = errOutside
	case err != nil:
	case len(payload) > MaxProgress:
		err = fmt.Errorf("it is %d bytes; the limit is %d KiB", len(payload), MaxProgress>>10)
	default:
		err = store.Save(ctx, payload)
	}
	if err != nil {
		return fmt.Errorf("save progress: %w", err)
	}
	return nil
}

// Progress returns what the call last saved, or the zero value if it has saved nothing.
func Progress[T any](ctx context.Context) (progress T, _ error) {
	store, inside := ctx.Value(progressKey{}).(ProgressStore)
	if !inside {
		return progress, fmt.Errorf("read progress: %w", errOutside)
	}
	payload, err := store.Load(ctx)
	if err == nil {
		progress, err = events.DecodePayload[T](payload)
	}
	if err != nil {
		return progress, fmt.Errorf("read progress: %w", err)
	}
	return progress, nil
}
