package hub

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"
	"golang.org/x/sync/semaphore"

	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// ObjectHeader names the object that holds a message's body, or its payload.
const ObjectHeader = "Durajet-Object"

// ParcelPrefix begins the name of a parcel: the payload of one start, event, task or result, which is
// deleted once that message is dealt with.
const ParcelPrefix = "parcel-"

const (
	// batchHeaderRoom is what a group commit may add to a message.
	batchHeaderRoom = 256
	// uploadBytes keeps a process's uploads well below the 128 MiB at which the server drops what it has not stored.
	uploadBytes   = 32 << 20
	uploadTimeout = time.Minute
)

// ErrNoObject is the error of reading an object that does not exist, or has lost a part.
var ErrNoObject = errors.New("the object does not exist")

// Objects is one of a hub's object stores. nats.go writes to it; reads and deletions go to its stream, because
// nats.go's reads can be stale and take a consumer each, and its deletions leave a marker for ever.
type Objects struct {
	*stream.Stream
	conn    *nats.Conn
	store   jetstream.ObjectStore
	prefix  string
	uploads *semaphore.Weighted
}

func openObjects(ctx context.Context, js jetstream.JetStream, bucket string) (o *Objects, err error) {
	o = &Objects{conn: js.Conn(), prefix: "$O." + bucket + ".", uploads: semaphore.NewWeighted(uploadBytes)}
	if o.store, err = js.ObjectStore(ctx, bucket); err == nil {
		o.Stream, err = stream.Open(ctx, js, "OBJ_"+bucket)
	}
	return o, err
}

// PutParcel stores a payload that is too large for its message, and returns its name.
func (o *Objects) PutParcel(ctx context.Context, payload []byte) (string, error) {
	return o.put(ctx, jetstream.ObjectMeta{Name: ParcelPrefix + nuid.Next()}, payload)
}

func (o *Objects) put(ctx context.Context, meta jetstream.ObjectMeta, parts ...[]byte) (string, error) {
	size := sizeOf(parts)
	weight := int64(min(size, uploadBytes))
	if err := o.uploads.Acquire(ctx, weight); err != nil {
		return "", err
	}
	defer o.uploads.Release(weight)
	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	meta.Opts = &jetstream.ObjectMetaOptions{ChunkSize: minPayload / 2} // each chunk is an fsync
	_, err := stream.UnlessDenied(ctx, o.conn, strings.TrimPrefix(o.Name, "OBJ_"), func(ctx context.Context) (*jetstream.ObjectInfo, error) {
		return o.store.Put(ctx, meta, new(net.Buffers(slices.Clone(parts))))
	})
	if err != nil {
		return "", fmt.Errorf("store an object of %d bytes: %w", size, err)
	}
	return meta.Name, nil
}

func sizeOf(parts [][]byte) (size int) {
	for _, part := range parts {
		size += len(part)
	}
	return size
}

// InfoSubject is the subject of an object's description.
func (o *Objects) InfoSubject(name string) string {
	return o.prefix + "M." + base64.URLEncoding.EncodeToString([]byte(name))
}

// ChunkSubject is the subject of an object's contents.
func (o *Objects) ChunkSubject(info *jetstream.ObjectInfo) string { return o.prefix + "C." + info.NUID }

// Stat describes an object, or fails with ErrNoObject.
func (o *Objects) Stat(ctx context.Context, name string) (*jetstream.ObjectInfo, error) {
	msg, err := o.Last(ctx, o.InfoSubject(name))
	if err != nil {
		return nil, err
	}
	info := description(msg)
	if info == nil || info.Deleted {
		return nil, fmt.Errorf("%w: %q", ErrNoObject, name)
	}
	return info, nil
}

// Read returns an object's contents.
func (o *Objects) Read(ctx context.Context, info *jetstream.ObjectInfo) ([]byte, error) {
	body := make([]byte, 0, min(info.Size, 4*events.MaxPayload))
	err := o.Scan(ctx, o.ChunkSubject(info), 1, func(chunk *stream.Msg) error {
		if body = append(body, chunk.Data...); uint64(len(body)) > info.Size {
			return fmt.Errorf("%w as described: %q", ErrNoObject, info.Name)
		}
		return nil
	})
	if err == nil && uint64(len(body)) != info.Size {
		err = fmt.Errorf("%w whole: %q", ErrNoObject, info.Name)
	}
	return body, err
}

// ErrBadParcel is the error of a parcel that no later try can read.
var ErrBadParcel = errors.New("its payload in the object store cannot be used")

// CheckParcelName says why a message cannot name this object as its payload.
func CheckParcelName(name string) error {
	if !strings.HasPrefix(name, ParcelPrefix) || events.CheckName("", name) != nil {
		return fmt.Errorf("the name of a payload's object must match %s[A-Za-z0-9_-]+, not %q", ParcelPrefix, events.Clip(name, events.MaxName))
	}
	return nil
}

// ReadParcel returns the payload in a parcel.
func (o *Objects) ReadParcel(ctx context.Context, name string) (payload json.RawMessage, _ error) {
	info, err := o.Stat(ctx, name)
	if err == nil && info.Size > events.MaxEncoded {
		return nil, fmt.Errorf("%w: %w", ErrBadParcel, events.TooLarge(int(info.Size)))
	}
	if err == nil {
		payload, err = o.Read(ctx, info)
	}
	if err != nil && !errors.Is(err, ErrNoObject) {
		return nil, err
	}
	if err == nil {
		payload, err = events.CleanPayload(payload)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadParcel, err)
	}
	return payload, nil
}

// Delete removes objects, leaving nothing.
func (o *Objects) Delete(ctx context.Context, names ...string) error {
	for _, name := range names {
		info, err := o.Stat(ctx, name)
		if errors.Is(err, ErrNoObject) {
			continue
		}
		if err == nil {
			err = o.Remove(ctx, info)
		}
		if err != nil {
			return fmt.Errorf("delete object %s: %w", name, err)
		}
	}
	return nil
}

// Remove is Delete for an object whose description is at hand.
func (o *Objects) Remove(ctx context.Context, info *jetstream.ObjectInfo) error {
	if err := o.Purge(ctx, jetstream.WithPurgeSubject(o.ChunkSubject(info))); err != nil {
		return err
	}
	return o.Purge(ctx, jetstream.WithPurgeSubject(o.InfoSubject(info.Name)))
}

// Fit moves the body of a message that is too large to the object store, and leaves stub in its place.
// The object's description is the message's subject.
func (h *Hub) Fit(ctx context.Context, msg *nats.Msg, stub string) error {
	if len(msg.Data) < minPayload/2 || msg.Size()+batchHeaderRoom <= minPayload {
		return nil
	}
	return h.spill(ctx, msg, stub, msg.Data)
}

// FitParts is Fit for a body in pieces, which are joined only if they fit the message.
func (h *Hub) FitParts(ctx context.Context, msg *nats.Msg, stub string, parts [][]byte) error {
	if sizeOf(parts) > minPayload {
		return h.spill(ctx, msg, stub, parts...)
	}
	if msg.Data = parts[0]; len(parts) > 1 {
		msg.Data = bytes.Join(parts, nil)
	}
	return h.Fit(ctx, msg, stub)
}

func (h *Hub) spill(ctx context.Context, msg *nats.Msg, stub string, parts ...[]byte) error {
	name, err := h.Bodies.put(ctx, jetstream.ObjectMeta{Name: nuid.Next(), Description: msg.Subject}, parts...)
	if err == nil {
		msg.Header.Set(ObjectHeader, name)
		msg.Data = []byte(stub)
	}
	return err
}

// Body returns the body of a message that went through Fit.
func (h *Hub) Body(ctx context.Context, msg *stream.Msg) ([]byte, error) {
	name := msg.Header.Get(ObjectHeader)
	if name == "" {
		return msg.Data, nil
	}
	info, err := h.Bodies.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	return h.Bodies.Read(ctx, info)
}
