package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"github.com/durajet/durajet/internal/stream"
)

// ObjectHeader names the object that holds a message's body.
const ObjectHeader = "Durajet-Object"

// batchHeaderRoom is what a group commit may add to a message.
const batchHeaderRoom = 256

// Fit moves the body of a message that is too large to the object store, and leaves stub in its place.
func (h *Hub) Fit(ctx context.Context, msg *nats.Msg, stub string) error {
	if len(msg.Data) < minPayload/2 || msg.Size()+batchHeaderRoom <= minPayload {
		return nil
	}
	name := nuid.Next()
	meta := jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: minPayload / 2}} // each chunk is an fsync
	if _, err := h.objects.Put(ctx, meta, bytes.NewReader(msg.Data)); err != nil {
		return fmt.Errorf("store an object of %d bytes: %w", len(msg.Data), err)
	}
	msg.Header.Set(ObjectHeader, name)
	msg.Data = []byte(stub)
	return nil
}

// Body returns the body of a message that went through Fit.
func (h *Hub) Body(ctx context.Context, msg *stream.Msg) ([]byte, error) {
	name := msg.Header.Get(ObjectHeader)
	if name == "" {
		return msg.Data, nil
	}
	return h.objects.GetBytes(ctx, name)
}

// DeleteObjects removes the bodies of messages that are gone.
func (h *Hub) DeleteObjects(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := h.objects.Delete(ctx, name); err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		}
	}
	return nil
}
