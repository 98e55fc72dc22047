package hub

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// PutParcelOf is PutParcel for a task's input or result, which no sweep removes while the task is open.
func (o *Objects) PutParcelOf(ctx context.Context, task *events.Event, payload []byte) (string, error) {
	return o.put(ctx, jetstream.ObjectMeta{Name: ParcelPrefix + nuid.Next(), Description: task.ID() + " " + task.Instance}, payload)
}

// TaskOf returns the instance, run and position of the task that a parcel was stored for, or nil.
func TaskOf(parcel *jetstream.ObjectInfo) *events.Event {
	id, instance, _ := strings.Cut(parcel.Description, " ")
	run, position, err := events.ParseID(id)
	if err != nil || events.CheckInstanceID(instance) != nil {
		return nil
	}
	return &events.Event{Instance: instance, Run: run, Position: position}
}

// Inventory returns a store's objects, and how many chunks are on each subject that none of them describes.
func (o *Objects) Inventory(ctx context.Context) (described []*jetstream.ObjectInfo, loose map[string]uint64, _ error) {
	// Chunks come first in an upload too, so one that ends meanwhile is not taken for loose.
	state, err := o.Info(ctx, jetstream.WithSubjectFilter(o.prefix+"C.*"))
	if err != nil {
		return nil, nil, err
	}
	loose = state.State.Subjects
	err = o.Scan(ctx, o.prefix+"M.*", 1, func(msg *stream.Msg) error {
		if info := description(msg); info != nil {
			described = append(described, info)
			delete(loose, o.ChunkSubject(info))
		}
		return nil
	})
	return described, loose, err
}

// description returns nil for a message that describes no object.
func description(msg *stream.Msg) *jetstream.ObjectInfo {
	info := new(jetstream.ObjectInfo)
	if msg == nil || json.Unmarshal(msg.Data, info) != nil || events.CheckName("", info.NUID) != nil {
		return nil
	}
	info.ModTime = msg.Time
	return info
}
